"""Incidents, the mending of them, and the breakers of dependencies."""

from litestar import get, post
from litestar.params import JSONBody
from msgspec.structs import astuple

from stanchion.errors import NotFound
from stanchion.runtime.dependencies import DependencyStatus
from stanchion.runtime.engine import Engine
from stanchion.runtime.incidents import Incident, IncidentPreview, Remedy
from stanchion.server.access import Caller, TheCaller, TheEngine
from stanchion.server.api.common import InPath, Number, require_own_files
from stanchion.server.documents import Mending, MendingDetail, MendRequest, Reasoned, RemedyRequest
from stanchion.server.mendings import Mendings, Work
from stanchion.store.people import Role


def _incident(engine: Engine, caller: Caller, role: Role, id: str) -> Incident:
    incident = engine.incidents.get(id, caller.namespaces("viewer"))
    caller.require(role, incident.namespace)
    return incident


def _remedy(engine: Engine, caller: Caller, data: RemedyRequest) -> Remedy:
    require_own_files(engine, caller, data.output)
    return Remedy(**{name: getattr(data, name) for name in Remedy.__struct_fields__})


@get("/incidents")
async def list_incidents(engine: TheEngine, caller: TheCaller) -> list[Incident]:
    """Failed and held executions, grouped by cause. The one last seen comes first."""
    return engine.incidents.all(caller.namespaces("viewer"))


@get("/incidents/{incident:str}")
async def get_incident(engine: TheEngine, caller: TheCaller, incident: InPath) -> Incident:
    """An incident ends, and is no longer found, once none of its executions is failed or held."""
    return _incident(engine, caller, "viewer", incident)


@post("/incidents/{incident:str}/preview", status_code=200)
async def preview_remedy(
    engine: TheEngine, caller: TheCaller, incident: InPath, data: JSONBody[RemedyRequest | None] = None
) -> IncidentPreview:
    """What would run again in each execution, with unknown outcomes and refusals apart. It changes nothing."""
    _incident(engine, caller, "viewer", incident)
    return await engine.incidents.preview(incident, _remedy(engine, caller, data or RemedyRequest()))


@post("/incidents/{incident:str}/mend", status_code=200)
async def mend_incident(
    engine: TheEngine, caller: TheCaller, incident: InPath, data: JSONBody[MendRequest | None] = None
) -> Mending:
    """Begins to restart or skip its executions, oldest first, and answers once the first is dealt with."""
    found, data = _incident(engine, caller, "operator", incident), data or MendRequest()
    remedy = _remedy(engine, caller, data)
    return await engine.driver.shared(Mendings).start(engine, found, remedy, data.rate, caller.person)


@get("/mendings")
async def list_mendings(engine: TheEngine, caller: TheCaller) -> list[Mending]:
    """This server's, since it started: those under way and the last that ended, newest first."""
    works = reversed(engine.driver.shared(Mendings).by_id.values())
    return [work.mending for work in works if caller.may("viewer", work.mending.namespace)]


def _work(engine: Engine, caller: Caller, role: Role, id: str) -> Work:
    work = engine.driver.shared(Mendings).by_id.get(id)
    if work is None or not caller.may("viewer", work.mending.namespace):
        raise NotFound(f"there is no mending '{id}'; one ends with its server, and can be begun again")
    caller.require(role, work.mending.namespace)
    return work


@get("/mendings/{mending:str}")
async def get_mending(
    engine: TheEngine, caller: TheCaller, mending: InPath, after: Number = None
) -> MendingDetail:
    """Its progress. To get only the `steps` that are new, pass the last `done` as `after`."""
    work = _work(engine, caller, "viewer", mending)
    return MendingDetail(*astuple(work.mending), steps=work.steps[after:])  # type: ignore[misc]


@post("/mendings/{mending:str}/stop", status_code=200)
async def stop_mending(engine: TheEngine, caller: TheCaller, mending: InPath) -> Mending:
    """The executions that it has not reached stay in the incident."""
    work = _work(engine, caller, "operator", mending)
    work.stop()
    return work.mending


@get("/dependencies")
async def list_dependencies(engine: TheEngine, caller: TheCaller) -> list[DependencyStatus]:
    """Those that a stored flow declares, or that have been called."""
    return engine.dependencies.all(caller.namespaces("viewer"))


@post("/dependencies/{namespace:str}/{name:str}/trip", status_code=200)
async def trip_breaker(
    engine: TheEngine,
    caller: TheCaller,
    namespace: InPath,
    name: InPath,
    data: JSONBody[Reasoned | None] = None,
) -> DependencyStatus:
    """Opens the breaker until somebody resets it."""
    caller.require("operator", namespace)
    return await engine.dependencies.trip(namespace, name, data.reason if data else None, caller.person)


@post("/dependencies/{namespace:str}/{name:str}/reset", status_code=200)
async def reset_breaker(
    engine: TheEngine,
    caller: TheCaller,
    namespace: InPath,
    name: InPath,
    data: JSONBody[Reasoned | None] = None,
) -> DependencyStatus:
    """Closes the breaker and lifts a Retry-After. Waiting tasks are released gradually."""
    caller.require("operator", namespace)
    return await engine.dependencies.reset(namespace, name, data.reason if data else None, caller.person)


routes = [
    list_incidents,
    get_incident,
    preview_remedy,
    mend_incident,
    list_mendings,
    get_mending,
    stop_mending,
    list_dependencies,
    trip_breaker,
    reset_breaker,
]

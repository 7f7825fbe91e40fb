"""Restarts and skips of whole incidents, which go on after the request that began them."""

import asyncio
import logging
from dataclasses import dataclass, field

from stanchion.core.scope import iso
from stanchion.core.state import Person
from stanchion.errors import Conflict, Refusal
from stanchion.runtime.engine import Engine
from stanchion.runtime.incidents import Incident, Remedy
from stanchion.server.documents import Mending, MendingStep
from stanchion.settings import Settings
from stanchion.store.ids import new_id

_ENDED_KEPT = 50


@dataclass
class Work:
    mending: Mending
    steps: list[MendingStep] = field(default_factory=list)
    #: Set once its `total` is known.
    has_begun: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_running(self) -> bool:
        return self.mending.state == "RUNNING"

    def stop(self) -> None:
        if self.is_running:
            self.mending.state = "STOPPED"


class Mendings:
    """They are kept in memory only: what one has not reached when the server stops stays in its incident."""

    def __init__(self, settings: Settings) -> None:
        self.by_id: dict[str, Work] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(
        self, engine: Engine, incident: Incident, remedy: Remedy, rate: float, by: Person
    ) -> Mending:
        for work in self.by_id.values():
            if work.is_running and work.mending.incident_id == incident.id:
                raise Conflict(f"{work.mending.by} is mending this incident already; stop that first")
        for id in [id for id, work in self.by_id.items() if not work.is_running][:-_ENDED_KEPT]:
            del self.by_id[id]
        about = (incident.id, incident.namespace, incident.flow_id, remedy.action, rate, by.name)
        work = Work(Mending(new_id(), *about, iso(engine.driver.clock.now()), "RUNNING", 0, 0, 0, None))
        self.by_id[work.mending.id] = work
        task = asyncio.create_task(_mend(work, engine, remedy, by))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        await work.has_begun.wait()
        return work.mending

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _mend(work: Work, engine: Engine, remedy: Remedy, by: Person) -> None:
    mending = work.mending
    try:
        steps = engine.incidents.mend(
            mending.incident_id, remedy, mending.rate, by, lambda: not work.is_running
        )
        async for step in steps:
            work.steps.append(MendingStep(step.execution_id, step.refusal))
            mending.done, mending.total = step.done, step.total
            mending.refused += step.refusal is not None
            work.has_begun.set()
        if work.is_running:
            mending.state = "DONE"
    except Refusal as refusal:
        mending.state, mending.problem = "FAILED", str(refusal)
    except Exception:
        logging.getLogger("stanchion").exception("Mending the incident %s failed", mending.incident_id)
        mending.state, mending.problem = "FAILED", "an internal error; the server's log has the details"
    finally:
        work.stop()
        work.has_begun.set()

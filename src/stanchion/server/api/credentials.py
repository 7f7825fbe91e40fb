"""Secrets and connections. They belong to the whole workspace, and their values can only be written."""

from typing import Any, get_args

import msgspec
from litestar import delete, get, post, put
from litestar.params import JSONBody

from stanchion.actions.connections import checks, records
from stanchion.actions.connections.kinds import Connection
from stanchion.actions.connections.records import Summary
from stanchion.runtime import secrets
from stanchion.server.access import TheCaller, TheEngine
from stanchion.server.api.common import InPath
from stanchion.server.documents import Enabled, SecretValue


@get("/secrets")
async def list_secrets(engine: TheEngine, caller: TheCaller) -> list[str]:
    """The names of the stored secrets."""
    caller.require_anywhere("editor")
    return engine.store.secrets.names()


@put("/secrets/{name:str}", status_code=204)
async def set_secret(engine: TheEngine, caller: TheCaller, name: InPath, data: JSONBody[SecretValue]) -> None:
    caller.require("admin", None)
    secrets.set_secret(engine.store, name, data.value)
    caller.audit("secret.set", name)


@delete("/secrets/{name:str}")
async def delete_secret(engine: TheEngine, caller: TheCaller, name: InPath) -> None:
    caller.require("admin", None)
    secrets.delete_secret(engine.store, name)
    caller.audit("secret.delete", name)


@get("/connections")
async def list_connections(engine: TheEngine, caller: TheCaller) -> list[Summary]:
    caller.require_anywhere("operator")
    return records.list_connections(engine.store.connections)


@get("/connection-types")
async def list_connection_types() -> dict[str, dict[str, Any]]:
    """A JSON Schema for each `type` of connection."""
    kinds = get_args(Connection)
    schemas = msgspec.json.schema_components(kinds)[1]
    return {kind.__struct_config__.tag: schemas[kind.__name__] for kind in kinds}


@put("/connections/{name:str}")
async def save_connection(
    engine: TheEngine, caller: TheCaller, name: InPath, data: JSONBody[dict[str, Any]]
) -> Summary:
    """Adds a connection, or replaces it whole. The body has a `type`, and that type's keys."""
    caller.require("admin", None)
    summary = records.save_connection(engine.store.connections, name, data)
    caller.audit("connection.save", name)
    return summary


@delete("/connections/{name:str}")
async def delete_connection(engine: TheEngine, caller: TheCaller, name: InPath) -> None:
    caller.require("admin", None)
    records.delete_connection(engine.store.connections, name)
    caller.audit("connection.delete", name)


@put("/connections/{name:str}/enabled")
async def enable_connection(
    engine: TheEngine, caller: TheCaller, name: InPath, data: JSONBody[Enabled]
) -> Summary:
    caller.require("admin", None)
    summary = records.set_enabled(engine.store.connections, name, data.enabled)
    caller.audit("connection.enable" if data.enabled else "connection.disable", name)
    return summary


@post("/connections/{name:str}/check", status_code=200)
async def check_connection(engine: TheEngine, caller: TheCaller, name: InPath) -> Summary:
    """Tries it against its service. `state` and `lastError` give the outcome."""
    caller.require("operator", None)
    summary = await checks.check_connection(engine.store.connections, name, engine.settings)
    caller.audit("connection.check", name, detail=summary.state)
    return summary


@post("/connections/{name:str}/reconnect", status_code=200)
async def reconnect(engine: TheEngine, caller: TheCaller, name: InPath) -> Summary:
    """Drops its token and checks it. For an admin, it also enables one that is disabled."""
    caller.require("operator", None)
    if not records.read(engine.store.connections, name).enabled:
        caller.require("admin", None)
    summary = await checks.reconnect(engine.store.connections, name, engine.settings)
    caller.audit("connection.reconnect", name, detail=summary.state)
    return summary


routes = [
    list_secrets,
    set_secret,
    delete_secret,
    list_connections,
    list_connection_types,
    save_connection,
    delete_connection,
    enable_connection,
    check_connection,
    reconnect,
]

"""The server's routes on loopback, around an engine whose clock the test moves."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

import stanchion
from stanchion.server.app import create_app
from stanchion.settings import Settings
from stanchion.store.people import Grant, People, Tokens
from stanchion.store.search import Search

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)


def choose_database(request, monkeypatch):
    if getattr(request, "param", "sqlite") == "postgres":
        monkeypatch.setenv("STANCHION_DATABASE_URL", request.getfixturevalue("postgres").new_database())


@asynccontextmanager
async def engines(clock):
    """Gives a function that opens one more engine on the test's store, with these settings."""
    async with AsyncExitStack() as stack:

        async def open_engine(**settings):
            engine = await stanchion.Engine(
                settings=Settings.from_environment(**settings), clock=clock
            ).__aenter__()
            stack.push_async_callback(engine.close)
            return engine

        yield open_engine


class Site:
    """Making the application is slow, so one serves every test, each with its own engine."""

    def __init__(self):
        self._app = None

    @asynccontextmanager
    async def client(self, engine):
        self._app = self._app or create_app(engine, SimpleNamespace(is_active=True), asyncio.Event())
        self._app._app.state.engine = engine
        config = uvicorn.Config(self._app, interface="asgi3", lifespan="off", ws="none", log_config=None)
        config.load()
        state, loop = uvicorn.server.ServerState(), asyncio.get_running_loop()
        listener = socket.create_server(("127.0.0.1", 0))
        server = await loop.create_server(
            lambda: config.http_protocol_class(config, state, {}), sock=listener
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with server, httpx.AsyncClient(base_url=url, verify=False, trust_env=False) as client:
            yield client


SITE = Site()


def user(engine, name, role, namespace=""):
    """Adds a user, and gives the headers of their requests."""
    database = engine.store.database
    People(database).add(name, f"{name}@example.com", [Grant(role, namespace)])
    return {"Authorization": f"Bearer {Tokens(database).issue('api', name)[1]}"}


def move_to(clock, moment):
    clock.advance(datetime.fromisoformat(moment).timestamp() - clock.now())


def executions(engine, flow_id="main"):
    return [engine.get(each.id) for each in engine.executions(Search(flow_id=flow_id))]


async def until(holds, seconds=10):
    async with asyncio.timeout(seconds):
        while not (result := holds()):
            await asyncio.sleep(0.01)
    return result

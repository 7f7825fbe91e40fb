import itertools
from contextlib import AsyncExitStack

import pytest
from engine.stage import Stage

import stanchion

from support.flows import load_flow

_schemas = itertools.count(1)


@pytest.fixture(scope="session")
def shared_database(postgres):
    import psycopg

    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        yield url, connection


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch, own_settings):
    """On PostgreSQL each test has a schema of its own, which is far quicker to make than a database."""
    if request.param == "postgres":
        url, connection = request.getfixturevalue("shared_database")
        schema = f"test_{next(_schemas)}"
        connection.execute(f"CREATE SCHEMA {schema}")
        monkeypatch.setenv("STANCHION_DATABASE_URL", f"{url}?options=-csearch_path%3D{schema}")


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def load(stage):
    """`type: Call` is a write whose outcomes the `stage` scripts; `type: Read` is an idempotent one."""
    return lambda text: load_flow(stage.expand(text))


@pytest.fixture
async def crash(engine, clock):
    """Stops the current engine dead, and gives a new one."""
    engines = [engine]
    async with AsyncExitStack() as stack:

        async def crash():
            await engines[-1].close()
            engines.append(await stack.enter_async_context(stanchion.Engine(clock=clock)))
            return engines[-1]

        yield crash
        await engines[-1].close()

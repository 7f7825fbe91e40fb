import pytest
from triggers.harness import SITE, choose_database, engines


@pytest.fixture
def database(request, monkeypatch, own_settings):
    choose_database(request, monkeypatch)


@pytest.fixture
async def open_engine(database, clock):
    async with engines(clock) as open_engine:
        yield open_engine


@pytest.fixture
async def client(engine):
    async with SITE.client(engine) as client:
        yield client

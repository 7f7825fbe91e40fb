import pytest
from argon2 import PasswordHasher, profiles

from stanchion.server import accounts

from support.server import Server


@pytest.fixture(autouse=True)
def quick_passwords(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    accounts._decoy.cache_clear()


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def api(server):
    return server.api

"""The three worked examples, against the services that come with them."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stanchion.demo.loopback import serving

from support.flows import decisions, runs_of, states

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def services():
    return runpy.run_path(EXAMPLES / "services.py")["Services"]()


@pytest.fixture
def example(engine, services):
    with serving(services) as url:
        yield lambda name, **inputs: engine.run(EXAMPLES / name / "flow.yaml", {"base": url, **inputs})


def written(services):
    return {path: list(records.values()) for path, records in services.written.items()}


async def test_activation_retries_its_way_through_and_bills_once(example, services):
    execution = await example("activation")
    assert (execution.state, execution.outputs) == (
        "SUCCESS",
        {"serviceId": "SVC-1001", "subscriptionId": "SUB-1"},
    )
    assert decisions(execution, "activate") == ["retry", "retry", None]
    assert decisions(execution, "bill") == ["retry", None]
    assert written(services) == {
        "/billing/subscriptions": [{"customer": "C-1", "service": "SVC-1001"}],
        "/crm/customers/C-1": [{"service": "SVC-1001", "subscription": "SUB-1"}],
    }


async def test_activation_falls_back_to_people(engine, example, services):
    paused = await example("activation", device="ONT-3003", customer="C-503")
    assert (paused.state, written(services)) == ("PAUSED", {})
    execution = await engine.resume(paused.id, {"serviceId": "SVC-77"})
    assert (execution.state, execution.outputs["serviceId"]) == ("SUCCESS", "SVC-77")
    assert written(services) == {"/billing/subscriptions": [{"customer": "C-503", "service": "SVC-77"}]}
    assert [each.task_id for each in execution.activity if each.kind == "todo"] == ["ticket", "crm_later"]


async def test_import(example, tmp_path):
    execution = await example("import", database=f"sqlite:{tmp_path}/customers.db")
    assert (execution.state, execution.outputs) == ("SUCCESS", {"imported": 49_993, "rejected": 7})
    with closing(sqlite3.connect(tmp_path / "customers.db")) as database:
        rejected = [id for (id,) in database.execute("SELECT id FROM rejected ORDER BY id")]
        last = database.execute("SELECT * FROM customers ORDER BY id DESC").fetchone()
    assert rejected == [9_973, 19_946, 20_011, 29_919, 39_892, 40_022, 49_865]
    assert last == (50_000, "customer50000@example.com", 0)
    errors = [attempt.error for run in runs_of(execution, "page") for attempt in run.attempts]
    assert [error.code for error in errors if error] == ["HTTP_429", "HTTP_429"]


async def test_a_small_order_needs_no_approval(example):
    execution = await example("order", total=40)
    assert (execution.state, states(execution)["sign_off"]) == ("SUCCESS", "SKIPPED")


@pytest.mark.parametrize(
    ("approved", "state", "then"), [(True, "SUCCESS", "shipments"), (False, "CANCELLED", "releases")]
)
async def test_a_large_order_waits_for_its_approval(engine, example, services, approved, state, then):
    paused = await example("order")
    assert paused.state == "PAUSED"
    assert (await engine.answer(paused.id, approved)).state == state
    assert written(services) == {
        "/warehouse/reservations": [{"sku": "A-100"}],
        f"/warehouse/{then}": [{"reservation": "RES-1"}],
    }

"""The payment example charges and refunds once, wherever its engine dies."""

import itertools
import runpy
from contextlib import contextmanager
from pathlib import Path

import pytest

import stanchion
from stanchion.demo.loopback import serving
from stanchion.runtime.clock import SkippingClock

from support.dying import deliver_twice, dies_at
from support.server import Server, ok

EXAMPLE = Path(__file__).parents[2] / "examples" / "payment"
KEY = "a-key-for-the-test"
SOLD_OUT = {"order": "O-1", "sku": "B-200", "cents": 4200}


@pytest.fixture(autouse=True)
def key(monkeypatch, own_settings):
    monkeypatch.setenv("STANCHION_SECRET_ORDERS_KEY", KEY)


@contextmanager
def shop():
    """Gives a new provider, and the text of the flow that calls it."""
    provider = runpy.run_path(EXAMPLE / "provider.py")["Provider"]()
    with serving(provider) as url:
        yield provider, (EXAMPLE / "flow.yaml").read_text().replace("http://127.0.0.1:8098", url)


def test_repeated_deliveries_charge_and_ship_once():
    with shop() as (provider, text), Server() as server:
        server.save(text)
        hook, order = f"/executions/webhook/examples/payment/{KEY}", SOLD_OUT | {"sku": "A-100"}
        (id,) = {ok(server.client().post(hook, json=order))["id"] for _ in range(3)}
        assert ok(server.api.get(f"/executions/{id}?wait=true"))["state"] == "SUCCESS"
    assert ([each["cents"] for each in provider.books["charges"]], provider.books["refunds"]) == ([4200], [])
    assert provider.shipments == {"O-1": {"sku": "A-100", "charge": "ch_1"}}


@pytest.mark.parametrize(("after", "finding"), [(False, "HAPPENED"), (True, "ABSENT")])
async def test_one_charge_and_one_refund_wherever_the_engine_is_killed(after, finding, monkeypatch, tmp_path):
    findings = set()
    for commit in itertools.count(1):
        monkeypatch.setenv("STANCHION_HOME", str(tmp_path / str(commit)))
        with shop() as (provider, text):
            if not dies_at(text, KEY, SOLD_OUT, commit, after):
                break
            async with stanchion.Engine(clock=SkippingClock()) as engine:
                await engine.recover()
                execution = await deliver_twice(engine, stanchion.loads(text), KEY, SOLD_OUT)
                assert len(engine.executions()) == 1, commit
        (charge,), (refund,) = provider.books.values()
        assert (charge["cents"], refund["reference"]) == (4200, charge["id"]), commit
        assert (execution.error.code, execution.heading()["failedUndos"]) == ("HTTP_409", []), commit
        findings |= {(run.task_id, each.verified) for run in execution.task_runs for each in run.attempts}
    # The kills did cut both writes short: after they were sent, or before.
    assert findings >= {("capture", finding), ("refund", finding)}

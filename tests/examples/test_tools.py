"""The short examples, one for each way of handling a failure."""

import subprocess
import sys
from pathlib import Path

import pytest

import stanchion
from stanchion.demo import CRASH_FLOW, PROVISION_FLOW

from support.flows import messages

EXAMPLES = Path(__file__).parents[2] / "examples"
TOOLS = EXAMPLES / "tools"

#: By file: the final state, and the last thing that it logs or notes.
OUTCOMES = {
    "allow-failure": ("WARNING", "Published"),
    "error-link": ("SUCCESS", "Quoting at 1.08"),
    "error-mapper": ("SUCCESS", "Ask the customer for a new card"),
    "error-trigger": ("SUCCESS", "nightly failed: No space is left"),
    "handlers": ("FAILED", "Released the lock"),
    "max-failures": ("WARNING", "3 good, 1 bad"),
    "retry": ("SUCCESS", "Got through"),
    "shield": ("SUCCESS", "Will sync later: CRM_DOWN"),
    "skip": ("FAILED", "The carrier's portal is down"),
    "stop": ("FAILED", "The order looks fraudulent"),
    "timeout": ("FAILED", "Timeout after 00:00:00.500"),
}


@pytest.mark.parametrize("name", sorted({path.stem for path in TOOLS.glob("*.yaml")} - {"crash"}))
async def test_outcome(engine, name):
    first, *others = flows = stanchion.load_all([TOOLS / f"{name}.yaml"])
    assert not any(flow.warnings for flow in flows)
    await engine.run(first, others=others)
    await engine.drain()
    last = engine.get(engine.executions()[-1].id)
    told = [*messages(last), *(each.text for each in last.activity)]
    assert (last.state, told[-1]) == OUTCOMES[name]


async def test_skipping(engine):
    failed = await engine.run(TOOLS / "skip.yaml")
    execution = await engine.skip(failed.id, "label", output={"tracking": "1Z-9"})
    assert (execution.state, messages(execution)[-1]) == ("SUCCESS", "Your parcel is 1Z-9")


def test_the_typed_flow():
    result = subprocess.run([sys.executable, EXAMPLES / "typed_flow.py"], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("SUCCESS R-A-100 is confirmed\n", "")


def test_the_demo_flows_are_not_second_copies():
    assert (EXAMPLES / "provision.yaml").read_text() == PROVISION_FLOW.read_text()
    assert (TOOLS / "crash.yaml").read_text() == CRASH_FLOW.read_text()

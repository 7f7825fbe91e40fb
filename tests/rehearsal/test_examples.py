"""Every example has tests that pass and a clean drill, and the guide shows what really happens."""

import re
import runpy
from pathlib import Path

import pytest

import stanchion
from stanchion.rehearsal import cases, drill, rehearse

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
WORKSPACE = sorted((ROOT / "src/stanchion/demo/flows/workspace").iterdir())
FILES = [*sorted(path for path in EXAMPLES.rglob("*.yaml") if ".test." not in path.name), *WORKSPACE]
GUIDE = (ROOT / "docs/rehearsal.md").read_text()


def failures(suite):
    results = cases.run_suite(suite, stanchion.Settings(), {})
    return {result.name: result.differences for result in results if result.differences}


def test_every_example_has_tests_and_they_pass():
    suites = [cases.load_suite(path, stanchion.Settings()) for path in cases.find([EXAMPLES])]
    assert {stanchion.load_all([path])[0].id for path in FILES} == {suite.flows[0].id for suite in suites}
    assert [found for found in map(failures, suites) if found] == []


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_the_drill_is_clean(path):
    flows = stanchion.load_all([path])
    for flow in flows:
        assert flow.warnings == []
        assert [each for each in drill(flow, others=flows).findings if not each.accepted] == []


def test_the_typed_flow():
    flow = runpy.run_path(EXAMPLES / "typed_flow.py")["flow"]
    busy = {"error": {"code": "WAREHOUSE_BUSY", "retryable": True}}
    assert rehearse(flow, {"sku": "A-100"}, script={"reserve": busy}).elapsed_seconds == 3.1
    assert drill(flow).clean


def test_the_guide(cli, tmp_path):
    first, mended, tests = re.findall(r"^```yaml\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    sessions = re.findall(r"^```console\n\$ stanchion (.*?)\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    (tmp_path / "booking.test.yaml").write_text(tests)
    for (command, shown), flow in zip(sessions, [first, first, mended, mended, mended], strict=True):
        cli.write(flow, "booking")
        assert cli(*command.split(), exits=int("findings" in shown)).stdout == shown

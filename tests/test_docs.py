"""The examples in the docs load and run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import stanchion
from stanchion.flow.checks import children
from stanchion.flow.task import Action, InstantAction
from stanchion.tasks import Function, Subflow

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            yield pytest.param(block[1], id=f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}")


def tasks_in(parent):
    for task in children(parent):
        yield task
        yield from tasks_in(task)


def needs_the_outside(flow):
    if any(item.required and item.defaults is None for item in flow.definition.inputs):
        return True
    if flow.definition.triggers or re.search(r"secret\(|secrets\.|kv\(|python:", flow.source.text):
        return True
    actions = [task for task in tasks_in(flow.definition) if isinstance(task, Action)]
    return any(
        isinstance(task, Subflow) or not isinstance(task, InstantAction | Function) for task in actions
    )


@pytest.mark.parametrize("text", [each for each in examples("yaml") if each.values[0].startswith("id:")])
async def test_a_flow_loads_cleanly_and_runs_if_it_can(text, engine, tmp_path):
    (tmp_path / "flow.yaml").write_text(text)
    flow, *others = stanchion.load_all([tmp_path / "flow.yaml"])
    assert flow.warnings == []
    if not needs_the_outside(flow):
        execution = await engine.run(flow, others=others)
        codes = {run.error.code for run in execution.task_runs if run.error}
        assert not codes & {"EXPRESSION_ERROR", "FUNCTION_ERROR", "UNSAFE_VALUE"}, execution.error


@pytest.mark.parametrize("code", list(examples("python")))
def test_a_python_example_runs(code, tmp_path):
    (tmp_path / "example.py").write_text(code)
    result = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""Runs one task through a real engine, and tells how it went."""

import json
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

import pytest

import stanchion


class Outcome(NamedTuple):
    outputs: Any
    attempts: int
    #: Each line's level and message.
    logs: list[tuple[str, str]]
    code: str | None = None
    message: str | None = None
    payload: Any = None


@pytest.fixture
async def run_task(tmp_path):
    """The engine starts with the first task, so a test can put settings in the environment before that."""
    engine = None

    async def run_task(kind, *, folder=tmp_path, flow=None, after=(), **keys):
        nonlocal engine
        engine = engine or await stack.enter_async_context(stanchion.Engine(home=tmp_path / "home"))
        tasks = [*after, {"id": "task", "type": kind, **keys}]
        (folder / "flow.json").write_text(json.dumps({"id": "one", **(flow or {}), "tasks": tasks}))
        execution = await engine.run(stanchion.load(folder / "flow.json"))
        run = execution.task_runs[-1]
        logs = [(line.level, line.message) for line in execution.logs if line.task_id == "task"]
        error = (run.error.code, run.error.message, run.error.payload) if run.error else ()
        return Outcome(run.outputs, len(run.attempts), logs, *error)

    async with AsyncExitStack() as stack:
        yield run_task

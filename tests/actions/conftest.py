import json
from contextlib import AsyncExitStack

import pytest

import stanchion

from support.bench import Bench
from support.certificates import Authority


@pytest.fixture
async def bench(tmp_path):
    async with Bench(tmp_path) as bench:
        yield bench


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
async def run_task(tmp_path):
    """Runs one task from a file. The engine starts with the first, and reads the environment then."""
    bench = None

    async def run_task(kind, *, folder=tmp_path, flow=None, after=(), **keys):
        nonlocal bench
        bench = bench or await stack.enter_async_context(
            Bench(tmp_path, stanchion.Settings.from_environment())
        )
        tasks = [*after, {"id": "task", "type": kind, **keys}]
        (folder / "flow.json").write_text(json.dumps({"id": "one", **(flow or {}), "tasks": tasks}))
        return await bench.run_flow(stanchion.load(folder / "flow.json"))

    async with AsyncExitStack() as stack:
        yield run_task

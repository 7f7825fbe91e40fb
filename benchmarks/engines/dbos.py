"""DBOS, with `def` workflows on threads or `async def` workflows on the event loop."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

from dbos import DBOS

from benchmarks.workloads import SHAPES, Prepare, step_result

Result = dict[str, int]
RETRIES = {"retries_allowed": True, "durable_retries": True, "interval_seconds": 0, "max_attempts": 10}


def step(index: int, failures: int) -> Result:
    attempt = DBOS.step_status.current_attempt + 1 if failures else 1
    return step_result(index, attempt, failures)


async def async_step(index: int, failures: int) -> Result:
    return step(index, failures)


# Steps that cannot fail are spared the cost of durable retries.
plain, async_plain = (DBOS.step()(each) for each in (step, async_step))
retried = DBOS.step(name="retried", **RETRIES)(step)
async_retried = DBOS.step(name="async_retried", **RETRIES)(async_step)


@DBOS.workflow()
def flow(steps: int, failures: int) -> Result:
    return [(retried if failures else plain)(index, failures) for index in range(steps)][-1]


@DBOS.workflow()
async def async_flow(steps: int, failures: int) -> Result:
    return [await (async_retried if failures else async_plain)(index, failures) for index in range(steps)][-1]


@asynccontextmanager
async def session(address: str, mode: str) -> AsyncIterator[Prepare]:
    """`address` is the database's URL."""
    DBOS(config={"name": "bench", "system_database_url": address, "log_level": "ERROR", "enable_otlp": False})
    DBOS.launch()
    try:
        with ThreadPoolExecutor(max(shape.at_once for shape in SHAPES.values())) as threads:
            on_thread = partial(asyncio.get_running_loop().run_in_executor, threads, flow)
            yield lambda steps, failures: partial(on_thread if mode == "def" else async_flow, steps, failures)
    finally:
        DBOS.destroy()

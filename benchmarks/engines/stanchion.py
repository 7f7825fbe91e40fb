"""Stanchion inside the calling process, with default settings."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import stanchion
from benchmarks import flows
from benchmarks.workloads import Prepare

FUNCTIONS = {"async def": "step", "def": "blocking_step"}


@asynccontextmanager
async def session(address: str, mode: str) -> AsyncIterator[Prepare]:
    """`address` is a data folder or a PostgreSQL URL."""
    place = {"database_url" if "://" in address else "home": address}
    async with stanchion.Engine(settings=stanchion.Settings.from_environment(**place)) as engine:
        yield lambda steps, failures: flows.runner(engine, flows.chain(steps, failures, FUNCTIONS[mode]))

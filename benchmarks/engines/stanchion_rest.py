"""Stanchion behind `stanchion serve`: each execution is started, and awaited, with one request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import aiohttp

from benchmarks.workloads import Prepare


@asynccontextmanager
async def session(address: str, mode: str) -> AsyncIterator[Prepare]:
    """`address` is the server's URL and a token. The flows are in its store already."""
    url, token = address.split()
    async with aiohttp.ClientSession(
        url, headers={"Authorization": f"Bearer {token}"}, raise_for_status=True
    ) as http:

        async def run(steps: int, failures: int) -> object:
            async with http.post(
                f"/api/v1/executions/default/chain_{steps}_{failures}?wait=true&brief=true", json={}
            ) as reply:
                return (await reply.json())["outputs"]["result"]

        yield lambda steps, failures: partial(run, steps, failures)

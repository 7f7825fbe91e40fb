"""Restate: this process serves the handler, and calls it through the server's ingress."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

import aiohttp
import restate
import uvicorn

from benchmarks.workloads import Prepare, step_result

RETRIES = restate.RunOptions[dict[str, int]](
    initial_retry_interval=timedelta(milliseconds=1), retry_interval_factor=1.0, max_attempts=10
)
service = restate.Service("bench")
#: Restate does not tell a step which attempt it is.
attempts: Counter[tuple[str, int]] = Counter()


async def step(run: str, index: int, failures: int) -> dict[str, int]:
    attempts[run, index] += 1
    return step_result(index, attempts[run, index], failures)


@service.handler()
async def flow(context: restate.Context, job: dict[str, int]) -> dict[str, int]:
    run, failures = context.request().id, job["failures"]
    for index in range(job["steps"]):
        result = await context.run_typed("step", step, RETRIES, run=run, index=index, failures=failures)
    return result


async def _when_ready(http: aiohttp.ClientSession, url: str, body: object) -> None:
    async with asyncio.timeout(30):
        while True:
            try:
                async with http.post(url, json=body):
                    return
            except aiohttp.ClientError:
                await asyncio.sleep(0.05)


@asynccontextmanager
async def session(address: str, mode: str) -> AsyncIterator[Prepare]:
    """`address` lists three ports: the server's admin and ingress, and the one to serve the handler on."""
    logging.disable(logging.ERROR)  # each planned failure would be logged with its traceback
    admin, ingress, port = address.split()
    # The settings of restate.serve.
    config = uvicorn.Config(
        restate.app([service]),
        "127.0.0.1",
        int(port),
        http="zttp",
        http2=True,
        lifespan="off",
        log_config=None,
    )
    endpoint = uvicorn.Server(config)
    serving = asyncio.create_task(endpoint.serve())
    while not endpoint.started:
        await asyncio.sleep(0.001)
    url = f"http://127.0.0.1:{ingress}/bench/flow"
    async with aiohttp.ClientSession(raise_for_status=True) as http:

        async def run(steps: int, failures: int) -> object:
            async with http.post(url, json={"steps": steps, "failures": failures}) as reply:
                return await reply.json()

        async with http.get(f"http://127.0.0.1:{admin}/services/bench", raise_for_status=False) as known:
            if not known.ok:
                deployment = {"uri": f"http://127.0.0.1:{port}"}
                await _when_ready(http, f"http://127.0.0.1:{admin}/deployments", deployment)
                await _when_ready(http, url, {"steps": 1, "failures": 0})
        yield lambda steps, failures: partial(run, steps, failures)
    serving.cancel()

"""Temporal: this process is both the worker and the client. Steps are activities or local activities."""

import logging
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.workloads import Prepare, step_result

RETRIES = RetryPolicy(initial_interval=timedelta(milliseconds=1), backoff_coefficient=1.0)
TIMEOUT = timedelta(seconds=60)
QUEUE = "bench"


@activity.defn
async def step(index: int, failures: int) -> dict[str, int]:
    return step_result(index, activity.info().attempt, failures)


@workflow.defn
class Flow:
    @workflow.run
    async def run(self, steps: int, failures: int, local: bool) -> dict[str, int]:
        execute = workflow.execute_local_activity if local else workflow.execute_activity
        for index in range(steps):
            result = await execute(
                step, args=[index, failures], start_to_close_timeout=TIMEOUT, retry_policy=RETRIES
            )
        return result


@asynccontextmanager
async def session(address: str, mode: str) -> AsyncIterator[Prepare]:
    logging.getLogger("temporalio").setLevel(logging.ERROR)
    client = await Client.connect(address)

    async def run(steps: int, failures: int) -> object:
        arguments = [steps, failures, mode == "local activities"]
        return await client.execute_workflow(
            Flow.run, args=arguments, id=uuid.uuid4().hex, task_queue=QUEUE, request_eager_start=True
        )

    runner = UnsandboxedWorkflowRunner()
    async with Worker(client, task_queue=QUEUE, workflows=[Flow], activities=[step], workflow_runner=runner):
        yield lambda steps, failures: partial(run, steps, failures)

"""An engine that takes one webhook twice, and can be killed at any of its commits."""

import asyncio
import itertools
import json
import multiprocessing
import os
import signal
from functools import partial

import stanchion
from stanchion.runtime.clock import SkippingClock
from stanchion.server.deliveries import Delivery
from stanchion.server.reception import Reception

# Each process is a fork of one that has done the importing, so that dozens take little time.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    ["stanchion.runtime.engine", "stanchion.server.reception", "stanchion.actions.http.request", "jsonschema"]
)


async def deliver_twice(engine, flow, key, body):
    """Gives the execution that the second delivery is answered with, once it is at rest."""
    driver = engine.driver
    delivery = Delivery(flow.namespace, flow.id, key, {}, {}, json.dumps(body).encode())
    for _ in range(2):
        accepted = await driver.transact(partial(driver.shared(Reception).receive, driver, delivery))
    return await engine.wait(accepted.execution_id)


def _live(environment, text, key, body, fatal_commit, after):
    async def main():
        async with stanchion.Engine(clock=SkippingClock()) as engine:
            engine.save(flow := stanchion.loads(text))
            commit, numbers = engine.store.database.commit, itertools.count(1)

            def commit_or_die():
                is_fatal = next(numbers) == fatal_commit
                if after or not is_fatal:
                    commit()
                if is_fatal:
                    os.kill(os.getpid(), signal.SIGKILL)

            engine.store.database.commit = commit_or_die
            await deliver_twice(engine, flow, key, body)

    os.environ.clear()
    os.environ.update(environment)
    asyncio.run(main())


def dies_at(text, key, body, commit, after):
    """Delivers in a new process, which gets SIGKILL just before or after that commit. False if it makes fewer."""
    process = _processes.Process(target=_live, args=(dict(os.environ), text, key, body, commit, after))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0

"""A flow's `concurrency`, which holds across engines."""

import asyncio

import pytest

import stanchion
from stanchion.tasks import Concurrency, Python

PAUSING = """
    concurrency: {{limit: 1, behavior: {}}}
    tasks: [{{id: hold, type: Pause}}]
    finally: [{{id: clean, type: Log, message: x}}]
"""


async def test_no_more_than_the_limit_run_at_once_and_they_start_in_order(engine):
    running, peaks, order = set(), [], []

    async def step():
        running.add(me := stanchion.context().execution_id)
        order.append(me)
        peaks.append(len(running))
        await asyncio.sleep(0.01)
        running.remove(me)

    flow = stanchion.Flow(id="f", concurrency=Concurrency(limit=2), tasks=[Python(id="a", function=step)])
    async with stanchion.Engine() as other:
        started = [await each.run(flow, wait=False) for each in (engine, other) * 4]
        await asyncio.gather(engine.drain(), other.drain())
    assert max(peaks) <= 2
    assert {summary.state for summary in engine.executions()} == {"SUCCESS"}
    assert all(abs(order.index(each.id) - place) <= 2 for place, each in enumerate(started))


@pytest.mark.parametrize(("behavior", "state"), [("CANCEL", "CANCELLED"), ("FAIL", "FAILED")])
async def test_a_newcomer_that_is_turned_away_runs_nothing(engine, run, behavior, state):
    first = await run(PAUSING.format(behavior))
    second = await run(PAUSING.format(behavior))
    assert (second.state, second.error.code, second.task_runs) == (state, "CONCURRENCY_LIMIT", [])
    await engine.resume(first.id)
    assert (await engine.restart(second.id)).state == "PAUSED"


async def test_an_execution_queued_behind_a_paused_one_comes_to_rest_and_starts_when_that_ends(engine, run):
    first, second = await run(PAUSING.format("QUEUE")), await run(PAUSING.format("QUEUE"))
    assert (first.state, second.state) == ("PAUSED", "QUEUED")
    await engine.resume(first.id)
    await engine.drain()
    assert [summary.state for summary in engine.executions()] == ["SUCCESS", "PAUSED"]


async def test_a_kill_frees_the_place_in_the_queue_and_a_restart_queues_again(engine, run):
    first, second, third = [await run(PAUSING.format("QUEUE")) for _ in range(3)]
    await engine.kill(second.id)
    await engine.kill(first.id)
    await engine.drain()
    assert engine.get(third.id).state == "PAUSED"
    assert (await engine.restart(first.id)).state == "QUEUED"


async def test_a_retried_execution_makes_room_for_the_one_that_follows_it(engine, run):
    await run("""
        concurrency: {limit: 1, behavior: FAIL}
        retry: {behavior: CREATE_NEW_EXECUTION, interval: 0, maxAttempts: 2}
        tasks: [{id: a, type: Fail, errorCode: DOWN}]
    """)
    assert [(each.state, each.error.code) for each in engine.executions()] == [
        ("RETRIED", "DOWN"),
        ("FAILED", "DOWN"),
    ]

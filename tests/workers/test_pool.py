"""Workers are reused, replaced and retired. jq serves as the job, since it needs no attempt."""

import asyncio
import os
import signal
from contextlib import aclosing
from pathlib import Path

import pytest

from stanchion.errors import Failure
from stanchion.settings import Settings
from stanchion.workers.jq import Jq

from support.processes import alive, until

FOREVER = "last(range(1e15))"


@pytest.fixture
async def jq():
    async with aclosing(Jq(Settings())) as pool:
        yield pool


def workers():
    children = [
        pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()
    ]
    return {int(pid) for pid in children if b"jobs.serve" in Path(f"/proc/{pid}/cmdline").read_bytes()}


async def test_a_worker_is_reused_even_after_a_failure_and_ends_with_the_pool(jq):
    assert await jq.run(".[] | . * 2", [1, 2]) == [2, 4]
    (first,) = workers()
    with pytest.raises(Failure):
        await jq.run('error("no")', None)
    assert await jq.run("empty", None) == []
    assert workers() == {first}
    await jq.aclose()
    assert not alive(first)


async def test_a_worker_that_died_while_idle_does_not_fail_the_next_call(jq):
    await jq.run(".", 1)
    os.kill(workers().pop(), signal.SIGKILL)
    assert await jq.run(".", 2) == [2]


async def test_an_idle_worker_retires(jq, monkeypatch):
    monkeypatch.setattr(Jq, "idle_seconds", 0.1)
    await jq.run(".", 1)
    (worker,) = workers()
    await until(lambda: not alive(worker))
    assert await jq.run(".", 2) == [2]


async def test_cancelling_returns_when_the_worker_is_gone(jq):
    await jq.run(".", 1)
    (worker,) = workers()
    call = asyncio.create_task(jq.run(FOREVER, None))
    await asyncio.sleep(0)
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not alive(worker)


async def test_calls_queue_for_a_few_workers(jq):
    assert await asyncio.gather(*(jq.run(".", n) for n in range(50))) == [[n] for n in range(50)]
    assert len(workers()) == Jq.size


async def test_the_time_limit_stops_the_code_and_does_not_count_the_wait(monkeypatch):
    monkeypatch.setattr(Jq, "size", 1)
    async with aclosing(Jq(Settings(jq_timeout=0.3))) as jq:
        slow, quick = await asyncio.gather(jq.run(FOREVER, None), jq.run(".", 1), return_exceptions=True)
    assert slow.code == "EXPRESSION_ERROR"
    assert "300ms (STANCHION_JQ_TIMEOUT)" in slow.message
    assert quick == [1]


async def test_large_values_cross_both_ways_up_to_the_limit():
    async with aclosing(Jq(Settings(max_output_size=3_000_000))) as jq:
        text = "é" * 1_000_000
        assert await jq.run(".", text) == [text]
        with pytest.raises(Failure, match="STANCHION_MAX_OUTPUT_SIZE"):
            await jq.run(". + .", text)


async def test_jq_keeps_large_integers_and_takes_comments(jq):
    assert await jq.run(".id # the key", {"id": 10_000_000_000_000_001}) == [10_000_000_000_000_001]


async def test_jq_sees_no_environment_and_no_files(jq, tmp_path):
    (tmp_path / "data.json").write_text("1")
    assert await jq.run("env, $ENV", None) == [{}, {}]
    for expression in (f'import "data" as $d {{search: "{tmp_path}"}}; $d', '"data" | modulemeta'):
        with pytest.raises(Failure, match="EXPRESSION_ERROR"):
            await jq.run(expression, None)


@pytest.mark.parametrize(
    ("expression", "cause"), [(".[", "syntax error"), (".a.b", "Cannot index"), ('"bad" | halt_error', "bad")]
)
async def test_jq_errors_name_their_cause(jq, expression, cause):
    with pytest.raises(Failure, match=f"EXPRESSION_ERROR: .*{cause}"):
        await jq.run(expression, {"a": 1})

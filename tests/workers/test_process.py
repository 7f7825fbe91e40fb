"""Processes end with their task and with their engine, and take their children with them."""

import asyncio
import os
import signal
import sys

import pytest

from stanchion.errors import Failure
from stanchion.workers.process import Process

from support.processes import alive, until

# Prints the ids of a plain child, one in another process group, and one in another session.
FAMILY = """
sleep 60 & echo $!
timeout 60 sleep 60 & echo $!
setsid sleep 60 & echo $!
echo $$
wait
"""


def start(script, lines, longest_line=1000, **more):
    return Process(
        ["/bin/sh", "-c", script],
        environment=os.environ,
        longest_line=longest_line,
        on_stdout=lines.append,
        **more,
    )


async def test_cancelling_returns_when_the_whole_family_is_gone():
    pids = []
    waiting = asyncio.create_task(start(FAMILY, pids).wait())
    await until(lambda: len(pids) == 4)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert not any(alive(pid) for pid in pids)


async def test_children_left_behind_neither_delay_the_end_nor_survive_it():
    pids = []
    assert await start("sleep 60 & echo $!; timeout 60 sleep 60 & echo $!; exit 3", pids).wait() == 3
    assert [alive(pid) for pid in pids] == [False, False]


async def test_the_family_dies_when_the_engine_alone_is_killed(tmp_path):
    program = f"""
import asyncio, os
from stanchion.workers.process import Process

async def main():
    await Process(["sh", "-c", {FAMILY!r}], environment=os.environ, longest_line=99, on_stdout=print,
                  last_rites=["touch", {str(tmp_path / "rites")!r}]).wait()

asyncio.run(main())
"""
    engine = await asyncio.create_subprocess_exec(
        sys.executable, "-uc", program, stdout=asyncio.subprocess.PIPE
    )
    pids = [await engine.stdout.readline() for _ in range(4)]
    assert all(alive(pid) for pid in pids)
    engine.kill()
    await engine.wait()
    await until(lambda: not any(alive(pid) for pid in pids) and (tmp_path / "rites").exists())


async def test_last_rites_are_not_performed_after_an_ordinary_end(tmp_path):
    await start("true", [], last_rites=["touch", str(tmp_path / "rites")]).wait()
    assert not (tmp_path / "rites").exists()


async def test_a_process_has_its_own_session_and_none_of_our_descriptors(tmp_path):
    lines = []
    with (tmp_path / "lock").open("w") as lock:
        os.set_inheritable(lock.fileno(), True)
        probe = f"import os; print(os.getsid(0) == os.getpid(), os.path.exists('/dev/fd/{lock.fileno()}'))"
        await start(f'cat; exec {sys.executable} -c "{probe}"', lines).wait()
    assert lines == ["True False"]


async def test_a_signal_is_a_negative_status():
    assert await start("kill -TERM $$", []).wait() == -signal.SIGTERM


async def test_lines_survive_odd_bytes_line_ends_and_length():
    lines = []
    script = r"printf 'caf\303\251\r\n\377\n\n'; head -c 200000 /dev/zero | tr '\0' x; printf '\nlast'"
    await start(script, lines, longest_line=100_000).wait()
    assert lines == ["café", "\ufffd", "x" * 100_000, "last"]


async def test_a_process_that_cannot_start_is_a_failure_and_leaks_nothing(tmp_path):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with pytest.raises(Failure) as caught:
        start("true", [], folder=tmp_path / "missing")
    assert caught.value.code == "START_FAILED"
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208

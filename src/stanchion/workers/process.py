"""A child process that outlives neither its task nor the engine."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from stanchion.errors import Failure
from stanchion.workers import family
from stanchion.workers.lines import LineReader
from stanchion.workers.threads import in_thread

# Each process has a watcher, which reads a pipe that only the engine holds open. If the pipe ends before the
# engine has dismissed the watcher, the engine is dead. The process reports its own id before it does anything
# else, so there is no moment at which it runs unwatched.
_REPORT_THEN_RUN = 'echo $$ >&0 && exec "$@" </dev/null'
_WATCH = """
python=$1 kill_family=$2
shift 2
read -r leader || exit
read -r dismissed || { "$python" -I -S "$kill_family" "$leader"; exec "$@"; }
"""


class Process:
    """Runs a command in a session of its own, which a terminal's Ctrl-C does not reach.

    When the command ends, whatever it left running is killed. Without `on_stderr`, both streams share one
    pipe and so keep their order. `last_rites` is a command to run if the engine dies first.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        environment: Mapping[str, str],
        longest_line: int,
        on_stdout: Callable[[str], None],
        on_stderr: Callable[[str], None] | None = None,
        folder: Path | None = None,
        descriptors: Sequence[int] = (),
        last_rites: Sequence[str] = (),
    ) -> None:
        self._readers: list[LineReader] = []
        try:
            with ExitStack() as always, ExitStack() as on_failure:
                pipes = []
                for on_line in filter(None, (on_stdout, on_stderr)):
                    ours, theirs = os.pipe()
                    always.callback(os.close, theirs)
                    pipes.append(theirs)
                    self._readers.append(LineReader(ours, on_line, longest_line))
                    on_failure.callback(self._readers[-1].close)
                self._watcher = on_failure.enter_context(_start_watcher(environment, last_rites))
                self._child = subprocess.Popen(
                    ["/bin/sh", "-c", _REPORT_THEN_RUN, "stanchion", *command],
                    stdin=self._watcher.stdin,
                    stdout=pipes[0],
                    stderr=pipes[-1],
                    cwd=folder,
                    env=environment,
                    pass_fds=descriptors,
                    start_new_session=True,
                )
                on_failure.pop_all()
        except (OSError, ValueError) as error:
            raise Failure("START_FAILED", f"Could not start {command[0]}: {error}") from None
        #: The exit status, negative for a signal. By then the family is gone and all output is delivered.
        self.ended = in_thread(self._bury)
        self.ended.add_done_callback(self._close_readers)

    async def wait(self) -> int:
        """Cancelling it stops the process."""
        try:
            return await asyncio.shield(self.ended)
        except asyncio.CancelledError:
            await self.stop()
            raise

    def kill(self) -> None:
        if self._child.returncode is None:
            family.kill_family(self._child.pid)

    async def stop(self) -> None:
        """Kills the family, and returns when it is gone."""
        self.kill()
        await asyncio.shield(self.ended)

    def flush(self) -> None:
        """Delivers all that the process has printed so far."""
        for reader in self._readers:
            reader.flush()

    def _bury(self) -> int:
        status = self._child.wait()
        while family.kill_family(self._child.pid):
            time.sleep(0.002)
        self._watcher.communicate(b"dismissed\n")
        return status

    def _close_readers(self, _ended: object) -> None:
        for reader in self._readers:
            reader.close()


def _start_watcher(environment: Mapping[str, str], last_rites: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCH, "stanchion-watcher", sys.executable, family.__file__, *last_rites],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
    )


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with code {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"

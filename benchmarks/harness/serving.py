"""`stanchion serve` on loopback."""

import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.processes import STANCHION, Process, await_port, free_ports, output_of, running


class Server(NamedTuple):
    process: Process
    port: int
    seconds_to_ready: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


def admin_token(home: Path) -> str:
    return output_of([STANCHION, "token", "create", "--role", "admin"], STANCHION_HOME=str(home))


@contextmanager
def serving(home: Path, port: int | None = None) -> Iterator[Server]:
    """Leaving the block kills the server with SIGKILL."""
    port, started = port or free_ports(1)[0], time.perf_counter()
    command = [STANCHION, "serve", "--host", "127.0.0.1", "--port", str(port)]
    with running(command, STANCHION_HOME=str(home)) as process:
        await_port(process, port)
        directly = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        directly.open(f"http://127.0.0.1:{port}/health", timeout=60).close()
        yield Server(process, port, time.perf_counter() - started)

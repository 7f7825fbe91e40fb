"""The engines that are compared, and the server or database that each needs."""

import json
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.harness import tools
from benchmarks.harness.processes import (
    await_port,
    calling,
    free_ports,
    in_new_process,
    output_of,
    running,
    scratch,
    timed,
)
from benchmarks.workloads import SHAPES, Figures

NEW_PROCESS = "new-process"

# One partition is faster on a small machine than the default of 24.
RESTATE_CONFIG = """
base-dir = {folder}
disable-telemetry = true
listen-mode = "tcp"
bind-ip = "127.0.0.1"
advertised-host = "127.0.0.1"
bind-port = {node}
default-num-partitions = 1
log-filter = "off"
admin = {{ bind-address = "127.0.0.1:{admin}", disable-web-ui = true }}
ingress = {{ bind-address = "127.0.0.1:{ingress}" }}
"""
TEMPORAL_SETTINGS = (
    "frontend.enableServerVersionCheck=false",
    "system.enableActivityEagerExecution=true",
    "system.enableEagerWorkflowStart=true",
    # With the defaults, a short retry waits up to a second, and a chain makes 20 steps a second.
    'history.timerProcessorMaxTimeShift="1ms"',
    "history.transferProcessorMaxPollRPS=10000",
    "history.timerProcessorMaxPollRPS=10000",
)


class Contender(NamedTuple):
    name: str
    #: In benchmarks/engines.
    module: str
    modes: tuple[str, ...]
    #: Provides an empty store, and gives the address that the module's session takes.
    store: Callable[[], AbstractContextManager[str]]
    python: Callable[[], str] = tools.peers_python

    def measure(self, mode: str, names: list[str]) -> Figures:
        python = self.python()
        with self.store() as address:
            session = (self.module, address, mode)
            shapes = [name for name in SHAPES if name in names]
            figures: Figures = in_new_process(workloads.measure, *session, shapes, python=python)
            if NEW_PROCESS in names:
                command = calling(workloads.three_steps, *session, python=python)
                figures[NEW_PROCESS] = timed(command).seconds
        return figures


@contextmanager
def _data_folder() -> Iterator[str]:
    with scratch() as folder:
        yield str(folder)


@contextmanager
def _sqlite_in_wal_mode() -> Iterator[str]:
    with scratch() as folder:
        with closing(sqlite3.connect(folder / "dbos.db")) as database:
            database.execute("PRAGMA journal_mode = WAL")
        yield f"sqlite:///{folder}/dbos.db"


@contextmanager
def _restate_server() -> Iterator[str]:
    node, admin, ingress, endpoint = free_ports(4)
    with scratch() as folder:
        config = folder / "restate.toml"
        config.write_text(
            RESTATE_CONFIG.format(folder=json.dumps(str(folder)), node=node, admin=admin, ingress=ingress)
        )
        with running([tools.restate_server(), "--no-logo", "--config-file", config]) as server:
            await_port(server, admin)
            yield f"{admin} {ingress} {endpoint}"


@contextmanager
def _temporal_server() -> Iterator[str]:
    (port,) = free_ports(1)
    with scratch() as folder:
        command = [
            *(tools.temporal_cli(), "server", "start-dev", "--headless", "--log-level=never"),
            *("--ip=127.0.0.1", f"--port={port}", f"--db-filename={folder}/temporal.db"),
            *("--sqlite-pragma=journal_mode=WAL", "--sqlite-pragma=synchronous=FULL"),
            *(f"--dynamic-config-value={setting}" for setting in TEMPORAL_SETTINGS),
        ]
        with running(command, TEMPORAL_VERSION_CHECK_DISABLED="1") as server:
            await_port(server, port)
            yield f"127.0.0.1:{port}"


STANCHION = Contender("Stanchion", "stanchion", ("async def",), _data_folder, lambda: sys.executable)
DBOS = Contender("DBOS", "dbos", ("def", "async def"), _sqlite_in_wal_mode)
RESTATE = Contender("Restate", "restate", ("service",), _restate_server)
TEMPORAL = Contender("Temporal", "temporal", ("local activities", "activities"), _temporal_server)


def version(peer: Contender) -> str:
    if peer.name == DBOS.name:
        return f"DBOS {tools.peer_library_version('dbos')}"
    program, library = {
        RESTATE.name: (tools.restate_server, "restate-sdk"),
        TEMPORAL.name: (tools.temporal_cli, "temporalio"),
    }[peer.name]
    server = re.findall(r"(?i)server (\d[\d.]+)", output_of([program(), "--version"]))[0]
    return f"{peer.name} {server} (SDK {tools.peer_library_version(library)})"

"""A throw-away PostgreSQL that flushes at every commit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import psycopg

from benchmarks.harness.tools import Unavailable
from benchmarks.workloads import expect


@contextmanager
def durable_database() -> Iterator[str]:
    """The URL of an empty database."""
    from support.postgres import Postgres

    class DurablePostgres(Postgres):
        def start(self) -> None:
            options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories="
            self._run("pg_ctl", "start", "--wait", f"--log={self._log}", f"--options={options}")

    with ExitStack() as stack:
        try:
            url = stack.enter_context(DurablePostgres()).new_database()
        except RuntimeError as error:
            raise Unavailable("PostgreSQL did not start; are initdb and pg_ctl on PATH?") from error
        expect([_setting(url, name) for name in ("fsync", "synchronous_commit")], ["on", "on"], "flushing")
        yield url


def _setting(url: str, name: str) -> str:
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT current_setting(%s)", [name]).fetchall()[0][0]


def version() -> str:
    with durable_database() as url:
        return f"PostgreSQL {_setting(url, 'server_version').split()[0]}"

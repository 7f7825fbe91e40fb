"""Runs statements on SQLite, in a thread that a cancellation stops."""

import asyncio
import re
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from stanchion.actions.sql.results import Results, sql_failure
from stanchion.actions.sql.statements import Statement
from stanchion.errors import Failure
from stanchion.workers.threads import in_thread

_LOCK_PATIENCE = 5.0
_LOCK_POLL = 0.05
_STEPS_BETWEEN_CHECKS = 10_000

# The SQLSTATE that PostgreSQL gives for the same fault, by extended and then by primary result code.
_STATES = {
    sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY: "23505",
    sqlite3.SQLITE_CONSTRAINT_UNIQUE: "23505",
    sqlite3.SQLITE_CONSTRAINT_ROWID: "23505",
    sqlite3.SQLITE_CONSTRAINT_NOTNULL: "23502",
    sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY: "23503",
    sqlite3.SQLITE_CONSTRAINT_CHECK: "23514",
    sqlite3.SQLITE_CONSTRAINT_TRIGGER: "P0001",
    sqlite3.SQLITE_CONSTRAINT: "23000",
    sqlite3.SQLITE_BUSY: "55P03",
    sqlite3.SQLITE_LOCKED: "55P03",
    sqlite3.SQLITE_CANTOPEN: "3D000",
    sqlite3.SQLITE_READONLY: "25006",
    sqlite3.SQLITE_MISMATCH: "42804",
    sqlite3.SQLITE_TOOBIG: "54000",
    sqlite3.SQLITE_FULL: "53100",
    sqlite3.SQLITE_IOERR: "58030",
    sqlite3.SQLITE_CORRUPT: "XX001",
    sqlite3.SQLITE_NOTADB: "XX001",
}
# These share one result code, and differ only in their words.
_STATES_BY_MESSAGE = (
    (r"syntax error|incomplete input|unrecognized token", "42601"),
    (r"no such table", "42P01"),
    (r"no such column|has no column named", "42703"),
    (r"no such function", "42883"),
    (r"already exists", "42P07"),
    (r"overflow|too large to convert", "22003"),
)


async def execute(
    path: Path | None, statements: list[Statement], results: Results, transaction: bool
) -> None:
    """With no `path`, the database is in memory."""
    session = _Session(path, results)
    work = in_thread(lambda: session.run(statements, transaction))
    try:
        await asyncio.shield(work)
    except asyncio.CancelledError:
        session.stop.set()
        with suppress(Failure):  # The next attempt must not overlap with the rollback.
            await work
        raise


class _Session:
    def __init__(self, path: Path | None, results: Results) -> None:
        self.stop = threading.Event()
        self._path = path
        self._results = results

    def run(self, statements: list[Statement], transaction: bool) -> None:
        writes = not all(statement.is_query for statement in statements)
        path = self._path or ":memory:"
        try:
            with closing(sqlite3.connect(path, timeout=_LOCK_POLL, isolation_level=None)) as database:
                database.set_progress_handler(self.stop.is_set, _STEPS_BETWEEN_CHECKS)
                database.execute("PRAGMA foreign_keys = ON")
                for statement in statements:
                    # Leading pragmas come first: inside a transaction, some are silently ignored.
                    if transaction and not database.in_transaction and statement.verb != "PRAGMA":
                        self._execute(database, "BEGIN IMMEDIATE" if writes else "BEGIN")
                    self._run(database, statement)
                if database.in_transaction:
                    self._execute(database, "COMMIT")
        except (sqlite3.Error, OverflowError) as error:
            raise self._failure(error) from None

    def _run(self, database: sqlite3.Connection, statement: Statement) -> None:
        results = self._results
        results.row_count = 0
        if has_set := statement.returns_rows:
            results.begin_set()
        for values in statement.runs:
            changes = database.total_changes
            with closing(self._execute(database, statement.text, values)) as cursor:
                if cursor.description is None:
                    # Python counts only for statements that begin with their verb, so not after WITH.
                    results.row_count += (
                        cursor.rowcount if cursor.rowcount >= 0 else database.total_changes - changes
                    )
                    continue
                if not has_set:  # PRAGMA, EXPLAIN
                    results.begin_set()
                    has_set = True
                if results.needs_columns():
                    results.name_columns(column[0] for column in cursor.description)
                for row in cursor:
                    results.add(row)

    def _execute(self, database: sqlite3.Connection, sql: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Waits for a lock in short turns, because SQLite's own wait cannot be interrupted."""
        deadline = time.monotonic() + _LOCK_PATIENCE
        while not self.stop.is_set():
            try:
                return database.execute(sql, values)
            except sqlite3.OperationalError as error:
                if _result_code(error) & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
        raise sqlite3.OperationalError("interrupted")

    def _failure(self, error: Exception) -> Failure:
        code, message = _result_code(error), str(error)
        by_message = (state for words, state in _STATES_BY_MESSAGE if re.search(words, message))
        state = _STATES.get(code) or _STATES.get(code & 0xFF) or next(by_message, "HY000")
        return sql_failure(state, f"{message}: {self._path}" if state in ("3D000", "XX001") else message)


def _result_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0)

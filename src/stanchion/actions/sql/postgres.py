"""Runs statements on PostgreSQL. Each attempt has a connection of its own, so no session state leaks."""

import re
from contextlib import aclosing
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from stanchion.actions.connections.databases import Postgres
from stanchion.actions.sql.results import Results, sql_failure
from stanchion.actions.sql.statements import Statement
from stanchion.errors import Failure

_DEFAULTS = {"connect_timeout": 30, "application_name": "stanchion", "client_encoding": "utf8"}
# libpq gives no SQLSTATE for a refused login, only the server's words.
_REFUSALS = (
    (r"password authentication failed|no password supplied", "SQL_28P01"),
    (r"pg_hba\.conf|authentication failed|role \".*\" (does not exist|is not permitted)", "SQL_28000"),
    (r"database \".*\" does not exist", "SQL_3D000"),
    (r"permission denied for database", "SQL_42501"),
    (r"certificate|does not support SSL|SSL error", "TLS_ERROR"),
    (r"invalid .*value", "INVALID_REQUEST"),
)


async def execute(
    database: Postgres, statements: list[Statement], results: Results, transaction: bool
) -> None:
    """When it is cancelled, psycopg cancels the statement on the server, and closing rolls back."""
    connection = await _connect(database, autocommit=not transaction)
    try:
        cursor = psycopg.AsyncRawCursor(connection)
        if database.schema:
            await cursor.execute("SELECT set_config('search_path', $1, false)", [database.schema])
        for statement in statements:
            await _run(cursor, statement, results)
        await connection.commit()
    except psycopg.Error as error:
        raise _failure(error, database, lost=connection.broken) from None
    finally:
        await connection.close()


async def _connect(database: Postgres, autocommit: bool) -> psycopg.AsyncConnection[Any]:
    login = {"user": database.username, "password": database.password}
    try:
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(database.uri, **login)
        connection = await psycopg.AsyncConnection.connect(autocommit=autocommit, **options)
    except psycopg.ProgrammingError as error:
        raise Failure("INVALID_REQUEST", f"The database URL is not valid: {_first_line(error)}") from None
    except psycopg.Error as error:
        code = next(
            (code for words, code in _REFUSALS if re.search(words, str(error))), "NETWORK_UNREACHABLE"
        )
        raise Failure(code, f"Could not connect to {database}: {_first_line(error)}") from None
    connection.adapters.register_loader("interval", TextLoader)  # A timedelta has no months.
    return connection


async def _run(cursor: psycopg.AsyncRawCursor[Any], statement: Statement, results: Results) -> None:
    results.row_count = 0
    if statement.returns_rows:
        results.begin_set()
        for values in statement.runs:
            # Row by row, or libpq would hold the whole result before its size could be checked.
            async with aclosing(cursor.stream(statement.text, values)) as rows:  # type: ignore[type-var]
                async for row in rows:
                    _add(row, cursor, results)
    elif len(statement.runs) > 1:
        await cursor.executemany(statement.text, statement.runs)
        results.row_count = max(cursor.rowcount, 0)
    elif statement.runs:
        await cursor.execute(statement.text, statement.runs[0])
        if cursor.description:  # SHOW, EXPLAIN, CALL
            results.begin_set()
            for row in await cursor.fetchall():
                _add(row, cursor, results)
        else:
            results.row_count = max(cursor.rowcount, 0)


def _add(row: tuple[Any, ...], cursor: psycopg.AsyncRawCursor[Any], results: Results) -> None:
    if results.needs_columns():
        results.name_columns(column.name for column in cursor.description or ())
    results.add(row)


def _failure(error: psycopg.Error, database: Postgres, lost: bool) -> Failure:
    if lost:
        problem = f"The connection to {database} was lost, and the work may have been committed"
        return Failure("NETWORK_DROPPED", f"{problem}: {_first_line(error)}")
    facts = error.diag
    return sql_failure(
        error.sqlstate or ("22000" if isinstance(error, psycopg.DataError) else "HY000"),
        facts.message_primary or _first_line(error),
        detail=facts.message_detail,
        hint=facts.message_hint,
        table=facts.table_name,
        column=facts.column_name,
        constraint=facts.constraint_name,
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

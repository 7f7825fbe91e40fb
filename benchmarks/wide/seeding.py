"""Fills a SQLite store quickly, by copying the rows of the real executions in it under new ids."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from stanchion.store.sqlite import FILE_NAME

#: The tables that hold an execution, and the column of each that holds its id.
_TABLES = {"executions": "id", "journal": "execution", "labels": "execution", "failures": "execution"}
#: Each copy is a millisecond younger than the one before, and all are older than the originals.
_NEW_ID = "printf('%011x%011x', :oldest + copies.number * :originals + originals.place, copies.number)"


def multiply(home: Path, total: int) -> None:
    """No engine may have the store open."""
    path = home / FILE_NAME
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            """
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
            CREATE TEMP TABLE originals AS SELECT id, row_number() OVER (ORDER BY id) AS place FROM executions;
            """
        )
        originals, first = database.execute("SELECT count(*), min(created_at) FROM executions").fetchone()
        values = {
            "originals": originals,
            "copies": total // originals - 1,
            "oldest": int(first * 1000) - total,
        }
        for table, key in _TABLES.items():
            names = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(_NEW_ID if name == key else f"stored.{name}" for name in names)
            # CROSS JOIN fixes the order of the loops, so that rows are appended in the order of their ids.
            database.execute(
                f"""
                WITH RECURSIVE copies (number) AS (SELECT 0 UNION ALL SELECT number + 1 FROM copies LIMIT :copies),
                stored AS MATERIALIZED (SELECT * FROM {table})
                INSERT INTO {table} SELECT {columns}
                FROM copies CROSS JOIN originals CROSS JOIN stored ON stored.{key} = originals.id
                """,
                values,
            )
        database.execute("PRAGMA journal_mode = WAL")
    with path.open("rb") as file:
        os.fsync(file)  # or the measurement's first flush would pay for all of it

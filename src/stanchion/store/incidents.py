"""Executions that are failed or held just now, grouped by the cause in their rows."""

from collections.abc import Sequence
from typing import NamedTuple

from stanchion.store.database import Database


class Group(NamedTuple):
    cause: str
    size: int
    held: int
    first_at: float
    last_at: float
    newest: str


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def groups(self, cause: str | None = None) -> list[Group]:
        """The one that was last seen comes first."""
        test, parameters = ("cause IS NOT NULL", ()) if cause is None else ("cause = ?", (cause,))
        query = f"""SELECT cause, COUNT(*), COUNT(CASE WHEN state <> 'FAILED' THEN 1 END),
            MIN(failed_at), MAX(failed_at), MAX(id)
            FROM executions WHERE {test} GROUP BY cause ORDER BY MAX(failed_at) DESC"""
        return [Group(*row) for row in self._database.rows(query, parameters)]

    def times(self, cause: str, since: float) -> Sequence[float]:
        query = "SELECT failed_at FROM executions WHERE cause = ? AND failed_at >= ?"
        return [at for (at,) in self._database.rows(query, (cause, since))]

    def members(self, cause: str) -> list[str]:
        """In the order in which they failed."""
        query = "SELECT id FROM executions WHERE cause = ? ORDER BY failed_at"
        return [id for (id,) in self._database.rows(query, (cause,))]

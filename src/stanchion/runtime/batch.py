"""Everything that goes into one commit, and what may happen once it is on disk."""

import asyncio
from collections.abc import Callable, Sequence, Sized
from typing import Any, TypeVar

from stanchion.store import Store
from stanchion.store.database import StoreError
from stanchion.store.inbox import Letter
from stanchion.store.journal import JournalRow
from stanchion.store.notices import Notice
from stanchion.store.people import AuditEntry

T = TypeVar("T")


class Batch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.journal: list[JournalRow] = []
        self.inserts: list[Sequence[Any]] = []
        self.updates: list[Sequence[Any]] = []
        self.failures: list[tuple[str, str]] = []
        self.labels: dict[str, list[str]] = {}
        self.letters: list[Letter] = []
        self.consumed: list[str] = []
        self.notices: list[Notice] = []
        self.audit: list[AuditEntry] = []
        self.writes: list[Callable[[], object]] = []
        self.afterwards: list[Callable[[], None]] = []
        self.awaited: list[asyncio.Future[None]] = []
        #: How many of `writes` the open transaction has seen.
        self._written = 0

    def write_now(self, write: Callable[[], T]) -> T:
        """For a write whose result a decision needs. It is committed with the rest, or not at all."""
        try:
            self._catch_up()
            result = write()
        except StoreError:
            self.roll_back()
            raise
        self.writes.append(write)
        self._written += 1
        return result

    def _catch_up(self) -> None:
        if not self._store.database.in_transaction:
            self._store.database.begin()
        while self._written < len(self.writes):
            self.writes[self._written]()
            self._written += 1

    def roll_back(self) -> None:
        self._written = 0
        self._store.database.rollback()

    def commit(self) -> None:
        """May be called again after a StoreError."""
        store = self._store
        tables: list[tuple[Callable[[Any], None], Sized]] = [
            (store.journal.append, self.journal),
            (store.executions.insert, self.inserts),
            (store.executions.update, self.updates),
            (store.executions.note_failures, self.failures),
            (store.executions.index_labels, self.labels),
            (store.inbox.post, self.letters),
            (store.inbox.remove, self.consumed),
            (store.notices.add, self.notices),
            (store.audit.add, self.audit),
        ]
        if not (self.journal or self.updates or self.letters or self.consumed or self.writes):
            return
        try:
            self._catch_up()
            for write, rows in tables:
                if rows:
                    write(rows)
            store.database.commit()
        except StoreError:
            self.roll_back()
            raise

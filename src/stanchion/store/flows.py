"""Flows and their revisions. A source is kept once, by its digest."""

from typing import NamedTuple

import msgspec

from stanchion.core.state import FlowRef, Person
from stanchion.errors import Conflict
from stanchion.flow.loader import LoadedFlow, Source
from stanchion.flow.triggers import ErrorTrigger, FlowTrigger
from stanchion.store.codec import Codec, Unreadable
from stanchion.store.database import Database, Row

_SELECT = """SELECT f.namespace, f.id, r.digest, r.revision, f.creator, f.creator_email, r.saved_at, r.saved_by
    FROM flows f JOIN revisions r ON r.namespace = f.namespace AND r.id = f.id"""
_CURRENT = "r.revision = f.revision AND f.deleted = 0"


class Revision(NamedTuple):
    namespace: str
    id: str
    ref: FlowRef
    saved_at: float
    saved_by: str


def _revision(row: Row) -> Revision:
    namespace, id, digest, number, name, email, saved_at, saved_by = row
    return Revision(namespace, id, FlowRef(digest, number, Person(name, email)), saved_at, saved_by)


class Flows:
    def __init__(self, database: Database, codec: Codec) -> None:
        self._database, self._codec = database, codec

    def keep_source(self, flow: LoadedFlow) -> None:
        data = msgspec.json.encode(flow.source)
        stored = self._codec.seal(data) if flow.confidential else data
        self._database.change(
            "INSERT INTO sources VALUES (?, ?) ON CONFLICT DO NOTHING", (flow.digest, stored)
        )

    def source(self, digest: str) -> Source:
        stored = self._database.value("SELECT data FROM sources WHERE digest = ?", (digest,))
        if stored is None:
            raise Unreadable(f"the text of flow revision {digest[:12]} is missing from the store")
        return msgspec.json.decode(self._codec.open(stored), type=Source)

    def save(self, flow: LoadedFlow, by: Person, now: float, based_on: int | None = None) -> FlowRef:
        """Makes it the newest revision, unless it is that already. `based_on` is the one that was edited."""
        key, database = (flow.namespace, flow.id), self._database
        if (current := self.find(*key)) and current.ref.digest == flow.digest:
            return current.ref
        with database.transaction():
            database.serialize(f"flow {key}")
            current = self.find(*key)
            if current and current.ref.digest == flow.digest:
                return current.ref
            if based_on is not None and current and current.ref.revision != based_on:
                raise Conflict(
                    f"{current.saved_by} has saved revision {current.ref.revision} of '{flow.id}' meanwhile"
                )
            number = 1 + (
                database.value("SELECT revision FROM flows WHERE namespace = ? AND id = ?", key) or 0
            )
            listens = any(isinstance(each, FlowTrigger | ErrorTrigger) for each in flow.definition.triggers)
            self.keep_source(flow)
            database.change(
                "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)", (*key, number, flow.digest, now, by.name)
            )
            database.change(
                """INSERT INTO flows VALUES (?, ?, ?, ?, 0, ?, ?) ON CONFLICT (namespace, id)
                DO UPDATE SET revision = excluded.revision, listens = excluded.listens, deleted = 0""",
                (*key, number, int(listens), by.name, by.email),
            )
            saved = self.find(*key)
        assert saved
        return saved.ref

    def delete(self, namespace: str, id: str) -> bool:
        """Its revisions stay, for the executions that ran them."""
        change = "UPDATE flows SET deleted = 1, listens = 0 WHERE namespace = ? AND id = ? AND deleted = 0"
        return bool(self._database.change(change, (namespace, id)))

    def find(self, namespace: str, id: str, revision: int | None = None) -> Revision | None:
        which, extra = (_CURRENT, ()) if revision is None else ("r.revision = ?", (revision,))
        row = self._database.row(
            f"{_SELECT} WHERE f.namespace = ? AND f.id = ? AND {which}", (namespace, id, *extra)
        )
        return _revision(row) if row else None

    def revisions(self, namespace: str, id: str) -> list[Revision]:
        query = f"{_SELECT} WHERE f.namespace = ? AND f.id = ? ORDER BY r.revision"
        return [_revision(row) for row in self._database.rows(query, (namespace, id))]

    def current(self, listening: bool = False) -> list[Revision]:
        """`listening` picks those with a trigger that other executions set off."""
        query = f"{_SELECT} WHERE {_CURRENT} {'AND f.listens = 1' * listening} ORDER BY f.namespace, f.id"
        return [_revision(row) for row in self._database.rows(query)]

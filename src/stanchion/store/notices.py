"""What people are to be told: a shield's failure, an approval or a to-do. Written with the step that causes it."""

from collections.abc import Sequence
from typing import NamedTuple

from stanchion.store.database import Database, placeholders
from stanchion.store.search import within

TABLES = """
    CREATE TABLE notices (
        id {key} PRIMARY KEY, kind {key} NOT NULL, execution {key} NOT NULL, run INTEGER NOT NULL,
        namespace {key} NOT NULL, flow_id {key} NOT NULL, task TEXT NOT NULL, text TEXT NOT NULL,
        recipients TEXT NOT NULL, created_at {real} NOT NULL,
        dispatched INTEGER NOT NULL DEFAULT 0, done_by TEXT
    ) {clustered};
    CREATE INDEX notices_by_execution ON notices (execution, id);
    CREATE INDEX notices_to_dispatch ON notices (id) WHERE dispatched = 0;
    CREATE INDEX notices_to_do ON notices (id) WHERE kind = 'todo' AND done_by IS NULL;
    CREATE TABLE notices_read (
        execution {key}, person {key}, through {key} NOT NULL, PRIMARY KEY (execution, person)
    ) {clustered};
    CREATE TABLE outbox (
        execution {key}, address {key}, notice {key}, due_at {real} NOT NULL, failures INTEGER NOT NULL,
        PRIMARY KEY (execution, address, notice)
    ) {clustered}
"""


class Notice(NamedTuple):
    id: str
    #: shield, approval or todo.
    kind: str
    execution: str
    run: int
    namespace: str
    flow_id: str
    task: str
    text: str
    #: Names or e-mail addresses, one to a line. Empty for everyone with access to the flow.
    recipients: str
    created_at: float


class Group(NamedTuple):
    """One execution's notices, for one person."""

    execution: str
    latest: str
    total: int
    unread: int


_COLUMNS = ", ".join(Notice._fields)
_WITH_READS = "notices n LEFT JOIN notices_read r ON r.execution = n.execution AND r.person = ?"
_UNREAD = "n.id > COALESCE(r.through, '')"


class Notices:
    """`namespaces` are prefixes, and None stands for all."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, notices: Sequence[Notice]) -> None:
        self._database.change_many(
            f"INSERT INTO notices ({_COLUMNS}) VALUES ({placeholders(Notice._fields)})", notices
        )

    def _select(self, rest: str, *parameters: object) -> list[Notice]:
        return [
            Notice(*row) for row in self._database.rows(f"SELECT {_COLUMNS} FROM notices {rest}", parameters)
        ]

    def get(self, id: str) -> Notice | None:
        return next(iter(self._select("WHERE id = ?", id)), None)

    def latest_of(self, execution_id: str, limit: int) -> list[Notice]:
        return self._select("WHERE execution = ? ORDER BY id DESC LIMIT ?", execution_id, limit)

    def open_todos(self, namespaces: Sequence[str] | None, after: str, limit: int) -> list[Notice]:
        visible, values = within(namespaces)
        where = f"kind = 'todo' AND done_by IS NULL AND id > ? AND {visible}"
        return self._select(f"WHERE {where} ORDER BY id LIMIT ?", after, *values, limit)

    def complete(self, id: str, by: str) -> bool:
        return bool(
            self._database.change("UPDATE notices SET done_by = ? WHERE id = ? AND done_by IS NULL", (by, id))
        )

    def groups(
        self, person: str, namespaces: Sequence[str] | None, *, before: str | None, unread: bool, limit: int
    ) -> list[Group]:
        """The execution with the newest notice comes first. `before` is a group's `latest`."""
        visible, values = within(namespaces)
        query = f"""SELECT n.execution, n.id, COALESCE(r.through, '') FROM {_WITH_READS}
            WHERE n.id < ? AND {visible} {f"AND {_UNREAD}" * unread}
            AND NOT EXISTS (SELECT 1 FROM notices later WHERE later.execution = n.execution AND later.id > n.id)
            ORDER BY n.id DESC LIMIT ?"""
        count = "SELECT COUNT(*), COUNT(CASE WHEN id > ? THEN 1 END) FROM notices WHERE execution = ?"
        return [
            Group(execution, latest, *self._database.rows(count, (through, execution))[0])
            for execution, latest, through in self._database.rows(
                query, (person, before or "~", *values, limit)
            )
        ]

    def unread_groups(self, person: str, namespaces: Sequence[str] | None) -> int:
        visible, values = within(namespaces)
        query = f"SELECT COUNT(DISTINCT n.execution) FROM {_WITH_READS} WHERE {_UNREAD} AND {visible}"
        return int(self._database.value(query, (person, *values)))

    def mark_read(
        self, person: str, namespaces: Sequence[str] | None, execution_id: str | None, through: str | None
    ) -> None:
        """Up to and including the notice `through`, of one execution or of all."""
        visible, values = within(namespaces)
        one = [] if execution_id is None else [execution_id]
        self._database.change(
            f"""INSERT INTO notices_read SELECT execution, CAST(? AS TEXT), MAX(id) FROM notices
            WHERE id <= ? AND {visible} {"AND execution = ?" * len(one)} GROUP BY execution
            ON CONFLICT (execution, person) DO UPDATE SET through = excluded.through
            WHERE excluded.through > notices_read.through""",
            (person, through or "~", *values, *one),
        )

    def undispatched(self, limit: int) -> list[Notice]:
        return self._select("WHERE dispatched = 0 ORDER BY id LIMIT ?", limit)

    def in_outbox(self, execution_id: str, address: str) -> list[Notice]:
        waiting = "SELECT notice FROM outbox WHERE execution = ? AND address = ?"
        return self._select(f"WHERE id IN ({waiting}) ORDER BY id", execution_id, address)


class Envelope(NamedTuple):
    """One e-mail to be sent: all that one person has yet to hear of one execution."""

    execution: str
    address: str
    failures: int


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def dispatch(self, notice: Notice, addresses: Sequence[str], due_at: float) -> None:
        if self._database.change(
            "UPDATE notices SET dispatched = 1 WHERE id = ? AND dispatched = 0", (notice.id,)
        ):
            rows = [(notice.execution, address, notice.id, due_at) for address in addresses]
            self._database.change_many("INSERT INTO outbox VALUES (?, ?, ?, ?, 0)", rows)

    def due(self, now: float, limit: int) -> list[Envelope]:
        """One that has not failed yet is also due once its execution has ended or parked."""
        query = """SELECT o.execution, o.address, MAX(o.failures) FROM outbox o
            LEFT JOIN executions e ON e.id = o.execution GROUP BY o.execution, o.address
            HAVING MIN(o.due_at) <= ? OR (MAX(o.failures) = 0 AND MAX(e.owner) IS NULL)
            ORDER BY MIN(o.due_at) LIMIT ?"""
        return [Envelope(*row) for row in self._database.rows(query, (now, limit))]

    def remove(self, envelope: Envelope, notices: Sequence[Notice]) -> None:
        self._database.change_many(
            "DELETE FROM outbox WHERE execution = ? AND address = ? AND notice = ?",
            [(envelope.execution, envelope.address, notice.id) for notice in notices],
        )

    def postpone(self, envelope: Envelope, until: float) -> None:
        self._database.change(
            "UPDATE outbox SET due_at = ?, failures = ? WHERE execution = ? AND address = ?",
            (until, envelope.failures + 1, envelope.execution, envelope.address),
        )

    def size(self) -> int:
        return int(self._database.value("SELECT COUNT(*) FROM outbox"))

"""What people are to be told: a shield's failure, an approval or a to-do. Written with the step that causes it."""

from collections.abc import Sequence
from typing import NamedTuple

from stanchion.store.database import Database, placeholders

TABLES = """
    CREATE TABLE notices (
        id {key} PRIMARY KEY, kind {key} NOT NULL, execution {key} NOT NULL, run INTEGER NOT NULL,
        namespace {key} NOT NULL, flow_id {key} NOT NULL, task TEXT NOT NULL, text TEXT NOT NULL,
        recipients TEXT NOT NULL, created_at {real} NOT NULL
    ) {clustered}
"""


class Notice(NamedTuple):
    id: str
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


_COLUMNS = ", ".join(Notice._fields)


class Notices:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, notices: Sequence[Notice]) -> None:
        self._database.change_many(
            f"INSERT INTO notices ({_COLUMNS}) VALUES ({placeholders(Notice._fields)})", notices
        )

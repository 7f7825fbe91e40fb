"""The facts of every execution: one row for each execution in a commit."""

from collections.abc import Iterator, Sequence
from typing import Any, Union

import msgspec

from stanchion.core.facts import Fact
from stanchion.store.codec import Codec, Unreadable
from stanchion.store.database import Database
from stanchion.store.ids import may_be_id

JournalRow = tuple[str, int, bytes]

_encode = msgspec.json.Encoder().encode
_any_fact: Any = Union[tuple(Fact.__subclasses__())]  # noqa: UP007 - built from a list


class Journal:
    def __init__(self, database: Database, codec: Codec) -> None:
        self._database, self._codec = database, codec
        self._decoder: msgspec.json.Decoder[list[Fact]] | None = None

    def row(self, execution_id: str, seq: int, facts: Sequence[Fact], sealed: bool) -> JournalRow:
        data = _encode(facts)
        return execution_id, seq, self._codec.seal(data) if sealed else data

    def append(self, rows: Sequence[JournalRow]) -> None:
        # The primary key is the last fence: of two engines that both believe they own an execution, one fails.
        self._database.insert("journal", rows)

    def has(self, row: JournalRow) -> bool:
        query = "SELECT facts FROM journal WHERE execution = ? AND seq = ?"
        return bool(self._database.value(query, row[:2]) == row[2])

    def read(self, execution_id: str, start: int = 0) -> tuple[int, Iterator[Fact]]:
        """The number of the next row, and the facts from row `start` on."""
        query = "SELECT seq, facts FROM journal WHERE execution = ? AND seq >= ? ORDER BY seq"
        rows = self._database.rows(query, (execution_id, start)) if may_be_id(execution_id) else []
        if rows and rows[-1][0] != start + len(rows) - 1:
            raise Unreadable(f"the journal of execution {execution_id} has a gap")
        self._decoder = decoder = self._decoder or msgspec.json.Decoder(list[_any_fact])
        return start + len(rows), (
            fact for _, data in rows for fact in decoder.decode(self._codec.open(data))
        )

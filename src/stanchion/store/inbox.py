"""Messages between executions and processes: written in the sender's commit, removed in the receiver's."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from stanchion.core.messages import AnyMessage, Message
from stanchion.store.codec import Codec
from stanchion.store.database import Database
from stanchion.store.ids import new_id


class Letter(NamedTuple):
    id: str
    execution: str
    data: bytes


class Inbox:
    def __init__(self, database: Database, codec: Codec) -> None:
        self._database, self._codec = database, codec

    def letter(self, execution_id: str, message: Message, sealed: bool = False) -> Letter:
        data = msgspec.json.encode(message)
        return Letter(new_id(), execution_id, self._codec.seal(data) if sealed else data)

    def post(self, letters: Sequence[Letter]) -> None:
        """A commit of letters alone is simply made again if its answer is lost."""
        self._database.change_many("INSERT INTO inbox VALUES (?, ?, ?) ON CONFLICT DO NOTHING", letters)

    def remove(self, ids: Sequence[str]) -> None:
        self._database.change_many("DELETE FROM inbox WHERE id = ?", [(id,) for id in ids])

    def addressees(self) -> list[str]:
        return [id for (id,) in self._database.rows("SELECT DISTINCT execution FROM inbox")]

    def letters(self, execution_id: str) -> list[Letter]:
        rows = self._database.rows("SELECT * FROM inbox WHERE execution = ? ORDER BY id", (execution_id,))
        return [Letter(*row) for row in rows]

    def open(self, letter: Letter) -> Message:
        message: Message = msgspec.json.decode(self._codec.open(letter.data), type=AnyMessage)
        return message

"""Flows' concurrency limits, as rows, so that they hold across processes. Call it inside a transaction."""

from stanchion.core.messages import Admission
from stanchion.store.database import Database
from stanchion.store.inbox import Inbox

_LARGEST_INTEGER = 2**31 - 1


def queue_name(namespace: str, flow_id: str) -> str:
    return f"{namespace}/{flow_id}"


class Queue:
    def __init__(self, database: Database, inbox: Inbox) -> None:
        self._database, self._inbox = database, inbox

    def join(self, execution_id: str, flow: str, capacity: int, when_full: Admission | None) -> list[str]:
        """Without `when_full`, the execution waits for its turn. Gives those who were sent an answer."""
        self._database.serialize(f"queue {flow}")
        if when_full and len(self.admitted(flow)) >= capacity:
            self._inbox.post([self._inbox.letter(execution_id, when_full)])
            return [execution_id]
        self._database.change(
            "INSERT INTO queue VALUES (?, ?, ?, 0)", (execution_id, flow, min(capacity, _LARGEST_INTEGER))
        )
        return self._admit(flow)

    def leave(self, execution_id: str, flow: str) -> list[str]:
        self._database.serialize(f"queue {flow}")
        self._database.change("DELETE FROM queue WHERE execution = ?", (execution_id,))
        return self._admit(flow)

    def admitted(self, flow: str) -> list[str]:
        rows = self._database.rows("SELECT execution FROM queue WHERE flow = ? AND admitted = 1", (flow,))
        return [id for (id,) in rows]

    def _admit(self, flow: str) -> list[str]:
        query = (
            "SELECT execution, capacity FROM queue WHERE flow = ? AND admitted = 0 ORDER BY execution LIMIT 1"
        )
        under_way = len(self.admitted(flow))
        newcomers: list[str] = []
        while (first := self._database.row(query, (flow,))) and under_way + len(newcomers) < first[1]:
            self._database.change("UPDATE queue SET admitted = 1 WHERE execution = ?", first[:1])
            self._inbox.post([self._inbox.letter(first[0], Admission())])
            newcomers.append(first[0])
        return newcomers

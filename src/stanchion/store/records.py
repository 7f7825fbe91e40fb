"""Small named values: secrets and connections, always encrypted, and the flows' key-value store."""

from typing import Any

import msgspec

from stanchion.store.codec import Codec
from stanchion.store.database import Database


class Records:
    def __init__(self, database: Database, codec: Codec, kind: str) -> None:
        self._database, self._codec, self._kind = database, codec, kind

    def get(self, name: str) -> Any:
        stored = self._database.value(
            "SELECT data FROM records WHERE kind = ? AND name = ?", (self._kind, name)
        )
        return None if stored is None else msgspec.json.decode(self._codec.open(stored))

    def put(self, name: str, value: Any) -> None:
        self._database.change(
            "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (kind, name) DO UPDATE SET data = excluded.data",
            (self._kind, name, self._codec.seal(msgspec.json.encode(value))),
        )

    def delete(self, name: str) -> bool:
        return bool(
            self._database.change("DELETE FROM records WHERE kind = ? AND name = ?", (self._kind, name))
        )

    def names(self) -> list[str]:
        rows = self._database.rows("SELECT name FROM records WHERE kind = ? ORDER BY name", (self._kind,))
        return [name for (name,) in rows]


class Entry(msgspec.Struct, array_like=True, omit_defaults=True):
    value: Any
    #: The secrets in it, so that whoever reads it hides them too.
    secrets: list[str] = []


_LIVE = "(expires_at IS NULL OR expires_at > ?)"


class KeyValues:
    def __init__(self, database: Database, codec: Codec) -> None:
        self._database, self._codec = database, codec

    def get(self, namespace: str, name: str, now: float) -> Entry | None:
        query = f"SELECT data FROM key_values WHERE namespace = ? AND name = ? AND {_LIVE}"
        stored = self._database.value(query, (namespace, name, now))
        return None if stored is None else msgspec.json.decode(self._codec.open(stored), type=Entry)

    def put(
        self,
        namespace: str,
        name: str,
        entry: Entry,
        *,
        now: float,
        ttl: float | None,
        overwrite: bool,
        sealed: bool,
    ) -> bool:
        data = msgspec.json.encode(entry)
        row = (
            namespace,
            name,
            self._codec.seal(data) if sealed else data,
            None if ttl is None else now + ttl,
        )
        return bool(
            self._database.change(
                """INSERT INTO key_values VALUES (?, ?, ?, ?) ON CONFLICT (namespace, name)
                DO UPDATE SET data = excluded.data, expires_at = excluded.expires_at
                WHERE ? = 1 OR key_values.expires_at <= ?""",
                (*row, int(overwrite), now),
            )
        )

    def delete(self, namespace: str, name: str, now: float) -> bool:
        change = f"DELETE FROM key_values WHERE namespace = ? AND name = ? AND {_LIVE}"
        return bool(self._database.change(change, (namespace, name, now)))

    def names(self, namespace: str, now: float) -> list[str]:
        query = f"SELECT name FROM key_values WHERE namespace = ? AND {_LIVE} ORDER BY name"
        return [name for (name,) in self._database.rows(query, (namespace, now))]

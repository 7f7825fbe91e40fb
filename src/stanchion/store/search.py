"""Which executions to list."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from stanchion.store.database import placeholders
from stanchion.store.ids import first_id_at

_Test = tuple[str, Sequence[object]]


class Search(msgspec.Struct, frozen=True, kw_only=True):
    namespace: str | None = None
    #: Only these namespaces and those below them; None for all.
    namespaces: Sequence[str] | None = None
    flow_id: str | None = None
    states: Sequence[str] = ()
    #: The code that it ended with.
    error_code: str | None = None
    #: A code that any of its attempts failed with.
    attempt_code: str | None = None
    parent_id: str | None = None
    labels: Mapping[str, str] | None = None
    #: When it was created, in seconds since the epoch.
    since: float | None = None
    until: float | None = None
    #: Ids sort by time, so these page through a list.
    before: str | None = None
    after: str | None = None
    limit: int | None = None
    newest_first: bool = False

    def as_sql(self) -> tuple[str, list[object]]:
        tests = list(self._tests())
        where = " AND ".join(test for test, _ in tests) or "1 = 1"
        return where, [value for _, values in tests for value in values]

    def _tests(self) -> Iterator[_Test]:
        # A namespace narrows the least, so beside another test `|| ''` keeps the planner off its index.
        narrowed = self.flow_id or self.states or self.error_code or self.attempt_code or self.parent_id
        single = {
            "namespace || '' = ?" if narrowed else "namespace = ?": self.namespace,
            "flow_id = ?": self.flow_id,
            "error_code = ?": self.error_code,
            "id IN (SELECT execution FROM failures WHERE code = ?)": self.attempt_code,
            "parent_id = ?": self.parent_id,
            "id < ?": min(filter(None, (self.before, _bound(self.until))), default=None),
            "id > ?": max(filter(None, (self.after, _bound(self.since))), default=None),
        }
        yield from ((test, [value]) for test, value in single.items() if value is not None)
        if self.states:
            yield f"state IN ({placeholders(self.states)})", self.states
        if self.namespaces is not None:
            below = " OR ".join(["substr(namespace || '.', 1, ?) = ?"] * len(self.namespaces)) or "1 = 0"
            yield f"({below})", [value for name in self.namespaces for value in (len(name) + 1, f"{name}.")]
        for key, value in (self.labels or {}).items():
            # Unlike LIKE, this means the same in both databases.
            yield "replace(labels, ?, '') <> labels", [msgspec.json.encode({key: value}).decode()[1:-1]]


def _bound(moment: float | None) -> str | None:
    return None if moment is None else first_id_at(moment)

"""Which executions to list."""

import hashlib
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
    replay_of: str | None = None
    labels: Mapping[str, str] | None = None
    #: When it was created, in seconds since the epoch.
    since: float | None = None
    until: float | None = None
    #: Ids sort by time, so these page through a list.
    before: str | None = None
    after: str | None = None
    limit: int | None = None
    newest_first: bool = False

    def as_sql(self) -> tuple[str, list[object], str]:
        """What follows FROM, its parameters, and the column to order by."""
        lookups = [("labels", "label", label_entry(*label)) for label in (self.labels or {}).items()]
        lookups += [] if self.attempt_code is None else [("failures", "code", self.attempt_code)]
        source, key = "executions", "id"
        tests: list[_Test] = [
            (f"EXISTS (SELECT 1 FROM {table} WHERE {column} = ? AND execution = id)", [value])
            for table, column, value in lookups
        ]
        if lookups:
            # Walking that index in order ends with the page, however common or rare the value is.
            table, column, value = lookups[0]
            source, key = f"{table} found CROSS JOIN executions", "found.execution"
            tests[0] = f"found.{column} = ? AND id = found.execution", [value]
        tests += self._tests(key)
        where = " AND ".join(test for test, _ in tests) or "1 = 1"
        return f"{source} WHERE {where}", [value for _, values in tests for value in values], key

    def _tests(self, key: str) -> Iterator[_Test]:
        # A namespace narrows the least, so beside another test `|| ''` keeps the planner off its index.
        narrowed = self.flow_id or self.states or self.error_code or self.parent_id or self.replay_of
        single = {
            "namespace || '' = ?" if narrowed else "namespace = ?": self.namespace,
            "flow_id = ?": self.flow_id,
            "error_code = ?": self.error_code,
            "parent_id = ?": self.parent_id,
            "replay_of = ?": self.replay_of,
            f"{key} < ?": min(filter(None, (self.before, _bound(self.until))), default=None),
            f"{key} > ?": max(filter(None, (self.after, _bound(self.since))), default=None),
        }
        yield from ((test, [value]) for test, value in single.items() if value is not None)
        if self.states:
            yield f"state IN ({placeholders(self.states)})", self.states
        if self.namespaces is not None:
            yield within(self.namespaces)


def within(namespaces: Sequence[str] | None) -> _Test:
    """That a row's namespace is one of them, or lies below one. None stands for all."""
    if namespaces is None:
        return "1 = 1", []
    below = " OR ".join(["substr(namespace || '.', 1, ?) = ?"] * len(namespaces)) or "1 = 0"
    return f"({below})", [value for name in namespaces for value in (len(name) + 1, f"{name}.")]


def label_entry(key: str, value: str) -> str:
    """Of a fixed size, since a label can be longer than an index allows."""
    return hashlib.blake2b(msgspec.json.encode((key, value)), digest_size=12).hexdigest()


def _bound(moment: float | None) -> str | None:
    return None if moment is None else first_id_at(moment)

"""`pluginDefaults`: keys for every task or trigger of a type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from stanchion.flow.definition import Flow, PluginDefault
from stanchion.flow.fields import Model, merged
from stanchion.flow.models import fields_of
from stanchion.flow.problems import KeyPath
from stanchion.flow.registry import Kind, Registry, current_name
from stanchion.flow.shapes import Reading


@dataclass
class _Entry:
    type: str
    #: As written, so that each value is read by the shape of the key that it lands in.
    values: dict[str, Any]
    forced: bool
    path: KeyPath
    #: The keys that some task took; None while it has matched no task.
    taken: set[str] | None = None

    def matches(self, names: Iterable[str]) -> bool:
        return any(name == self.type or (name.startswith(self.type) and "." in self.type) for name in names)


def _size(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, parts))


class Defaults:
    def __init__(self, flow: dict[str, Any]) -> None:
        """Entries that are at fault are left out: reading the flow reports them."""
        self._entries: list[_Entry] = []
        #: How many values it has given out. Defaults that hold tasks can multiply without end.
        self.given = 0
        #: Where a key that a task was given was really written.
        self._origins: dict[KeyPath, KeyPath] = {}
        for name, listed in flow.items():
            if fields_of(Flow).spellings.get(name, name) == "pluginDefaults" and isinstance(listed, list):
                for index, written in enumerate(listed):
                    default = fields_of(PluginDefault).read(written, (), trial := Reading(), templated=False)
                    if not trial.problems:
                        entry = _Entry(
                            current_name(default.type), written["values"], default.forced, (name, index)
                        )
                        self._entries.append(entry)
        # A plain entry only fills gaps and a forced one overwrites, so this lets the later of each sort win.
        self._in_order = [
            *(entry for entry in reversed(self._entries) if not entry.forced),
            *(entry for entry in self._entries if entry.forced),
        ]

    def apply(
        self, kind: Kind, name: str, model: type[Model], keys: dict[str, Any], path: KeyPath
    ) -> dict[str, Any]:
        """A prefix spans types, so it gives each only the keys that it has."""
        fields = fields_of(model)
        for entry in self._in_order:
            if entry.matches(kind.names_like(name)):
                values = {key: value for key, value in entry.values.items() if fields.key(key)}
                self.given += _size(values)
                entry.taken = {*(entry.taken or ()), *values}
                for key in values if entry.forced else values.keys() - keys.keys():
                    self._origins[(*path, key)] = (*entry.path, "values", key)
                keys = merged(keys, values) if entry.forced else merged(values, keys)
        return keys

    def origin(self, path: KeyPath) -> KeyPath:
        for length in range(len(path), 0, -1) if self._origins else ():
            if origin := self._origins.get(path[:length]):
                return (*origin, *path[length:])
        return path

    def problems(self, registries: list[Registry]) -> Iterator[tuple[KeyPath, str]]:
        """What could never take effect, whatever tasks the flow had."""
        for entry in self._entries:
            if entry.taken is not None and entry.taken == entry.values.keys():
                continue
            kinds = [kind for registry in registries for kind in registry if entry.matches(kind.names)]
            if not kinds:
                yield (*entry.path, "type"), registries[0].why_unknown(entry.type)
                continue
            models = [model for registry in registries for kind, model in registry.models(kinds)]
            for key in entry.values:
                if models and not any(fields_of(model).key(key) for model in models):
                    yield (*entry.path, "values", key), fields_of(models[0]).why_unknown(key, entry.type)

    def unused(self) -> Iterator[tuple[KeyPath, str]]:
        for entry in self._entries:
            if entry.taken is None:
                yield entry.path, f"the flow has nothing of type '{entry.type}' to give these defaults to"

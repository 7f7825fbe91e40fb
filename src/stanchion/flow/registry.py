"""The names that a `type` key can have."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from stanchion.flow.fields import Model
from stanchion.flow.problems import suggestion

KESTRA = "io.kestra.plugin."


class Kind(NamedTuple):
    name: str
    #: `module:Class`, imported when a flow first names it.
    target: str
    #: Kestra's names for it, after `io.kestra.plugin.`.
    kestra_names: tuple[str, ...] = ()
    #: The keys that hold code, each with its language.
    languages: tuple[tuple[str, str], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *(KESTRA + name for name in self.kestra_names)

    def load(self) -> type[Model]:
        """Raises ImportError."""
        module, _, name = self.target.partition(":")
        try:
            model = getattr(import_module(module), name)
        except Exception as error:  # an installed package can fail in any way
            raise ImportError(f"{self.target}: {type(error).__name__}: {error}") from error
        if not (isinstance(model, type) and issubclass(model, Model)):
            raise ImportError(f"{self.target} is not a subclass of stanchion.Action")
        return model


class Registry:
    def __init__(
        self,
        noun: str,
        kinds: Iterable[Kind],
        equivalents: Mapping[str, str] | None = None,
        entry_point_group: str | None = None,
    ) -> None:
        """`equivalents` says what to use for types that are not supported, by a part of their name."""
        self.noun = noun
        self._built_in = {name: kind for kind in kinds for name in kind.names}
        self._equivalents = equivalents or {}
        self._group = entry_point_group

    @cached_property
    def _installed(self) -> dict[str, Kind]:
        # Scanning the installed packages is slow, so it waits for a name that is not built in.
        from importlib.metadata import entry_points

        points = entry_points(group=self._group) if self._group else ()
        return {
            point.name: Kind(point.name, point.value) for point in points if point.name not in self._built_in
        }

    def __iter__(self) -> Iterator[Kind]:
        yield from dict.fromkeys(self._built_in.values())
        yield from self._installed.values()

    def models(self) -> Iterator[tuple[Kind, type[Model]]]:
        """Leaves out what cannot be imported: only a flow that names such a type is refused."""
        for kind in self:
            with suppress(ImportError):
                yield kind, kind.load()

    def find(self, name: str) -> Kind | None:
        return self._built_in.get(name) or self._installed.get(name)

    def kind_of(self, model: Any) -> Kind | None:
        target = f"{model.__module__}:{model.__qualname__}"
        return next((kind for kind in self if kind.target == target), None)

    def why_unknown(self, name: str) -> str:
        equivalent = next((use for part, use in self._equivalents.items() if part in name), None)
        known = [known for kind in self for known in kind.names]
        if not name.startswith("io.kestra."):
            return f"there is no {self.noun} type '{name}'{suggestion(name, known)}"
        last = name.rpartition(".")[2]
        nearest = f"; the nearest equivalent is {equivalent}" if equivalent else suggestion(last, known)
        return f"Kestra's {self.noun} type '{name}' is not supported{nearest}"


def _kinds(module: str, *kinds: tuple[str, ...]) -> list[Kind]:
    return [Kind(name, f"stanchion.flow.{module}:{name}", tuple(kestra)) for name, *kestra in kinds]


STRUCTURE = [
    *_kinds(
        "blocks",
        *((name, f"core.flow.{name}") for name in ("Sequential", "Parallel", "Dag", "If", "Switch")),
        *((name, f"core.flow.{name}") for name in ("AllowFailure", "WorkingDirectory", "ForEach", "Loop")),
        ("LoopUntil", "core.flow.LoopUntil", "core.flow.WaitFor"),
        ("Graph",),
        ("Shield",),
        ("While",),
    ),
    *_kinds(
        "waits",
        ("Pause", "core.flow.Pause"),
        ("Wait",),
        ("Approval",),
        ("End", "core.execution.Exit"),
        ("StopAndError",),
    ),
]

TRIGGERS = Registry(
    "trigger",
    [
        *_kinds(
            "triggers",
            ("Schedule", "core.trigger.Schedule"),
            ("Webhook", "core.trigger.Webhook"),
            ("ErrorTrigger",),
        ),
        Kind("Flow", "stanchion.flow.triggers:FlowTrigger", ("core.trigger.Flow",)),
    ],
    {"": "a Schedule whose flow polls, or a Webhook"},
)

_CONDITION_NAMES = {
    "ExecutionStatus": (),
    "ExecutionNamespace": ("FlowNamespace",),
    "ExecutionFlow": ("Flow",),
    "ExecutionLabels": (),
    "Expression": ("ExecutionOutputs", "Variable"),
    **dict.fromkeys(
        ("Not", "Or", "Weekend", "DayWeek", "DayWeekInMonth", "DateTimeBetween", "TimeBetween"), ()
    ),
}
CONDITIONS = Registry(
    "condition",
    _kinds(
        "conditions",
        *(
            (
                name,
                *(
                    f"core.condition.{each}{suffix}"
                    for each in (name, *others)
                    for suffix in ("", "Condition")
                ),
            )
            for name, others in _CONDITION_NAMES.items()
        ),
    ),
    {"Multiple": "a Flow trigger's 'preconditions'", "": "Expression"},
)

"""The vocabulary in which definitions declare their keys.

A definition is a `Model` whose annotations say what each key accepts. The loader, the renderer, the JSON
Schema and the reference in the docs are all derived from those annotations.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform

import msgspec


class Mark(Enum):
    """Put in `Annotated[...]`, beside a plain string that describes the key."""

    DURATION = auto()
    #: Taken as written. Every other key of a task may hold templates.
    VERBATIM = auto()
    #: Its parts may hold templates, but it cannot be one as a whole.
    FIXED = auto()
    #: A value that is exactly one `{{ }}` keeps its type instead of becoming text.
    TYPED = auto()
    #: Rendered after the task's other keys, through `Action.escaper`.
    ESCAPED = auto()
    #: A credential: its rendered value is treated as a secret.
    SECRET = auto()
    #: `module:name`, or in Python the function itself.
    FUNCTION = auto()


class Range(msgspec.Struct, frozen=True):
    """Inclusive bounds for a number, or for the length of a list or a text."""

    least: float | None = None
    most: float | None = None


#: Pass it to `durations.seconds` to use it.
Duration = Annotated[float | str | timedelta, Mark.DURATION]
Function = Annotated[str | Callable[..., Any], Mark.FUNCTION, Mark.VERBATIM]
Natural = Annotated[int, Range(0)]
Positive = Annotated[int, Range(1)]
Level = Literal["TRACE", "DEBUG", "INFO", "WARN", "ERROR"]

#: The key at fault as it is spelled in YAML (dotted if nested, empty for the whole), and the cause.
Objection = tuple[str, str]


@dataclass_transform(kw_only_default=True, field_specifiers=(msgspec.field,))
class Model(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    """Subclasses pass `kw_only=True` too. Their keys are camelCase in YAML."""

    #: True in the base of a family: models that are told apart by a `type` key, such as tasks.
    is_family: ClassVar[bool] = False
    #: Other spellings of keys: the other spelling, then ours.
    spellings: ClassVar[Mapping[str, str]] = {}
    #: Keys that Kestra has and that cannot take effect here, each with what to do instead.
    unsupported: ClassVar[Mapping[str, str]] = {}

    def objections(self) -> Iterator[Objection]:
        """Rules that span keys. Called on loading, so a key may still hold an unrendered template."""
        return iter(())


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value or "{#" in value)


class Label(Model, kw_only=True):
    """One label, in the list spelling."""

    key: str
    value: str


Labels = Mapping[str, str] | Sequence[Label] | None


def label_map(labels: Labels) -> dict[str, str]:
    if isinstance(labels, Mapping):
        return dict(labels)
    return {label.key: label.value for label in labels or ()}


def merged(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    both = {**weak, **strong}
    for key in weak.keys() & strong.keys():
        if isinstance(weak[key], dict) and isinstance(strong[key], dict):
            both[key] = merged(weak[key], strong[key])
    return both

"""The vocabulary in which definitions declare their keys.

A definition is a `Model` whose annotations say what each key accepts. The loader, the renderer, the JSON
Schema and the reference in the docs are all derived from those annotations.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform

import msgspec

FILE_SCHEME = "stanchion://"


class Mark(Enum):
    """Put in `Annotated[...]`, beside a plain string that describes the key."""

    DURATION = auto()
    #: A duration that cannot be zero.
    LIMIT = auto()
    #: A template may give the URI of a stored file, with one value on each line.
    ROWS = auto()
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
TimeLimit = Annotated[Duration, Mark.LIMIT]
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
    #: Other spellings of keys: the other spelling, then ours. Like `unsupported`, it adds to the bases'.
    spellings: ClassVar[Mapping[str, str]] = {}
    #: Keys that Kestra has and that cannot take effect here, each with what to do instead.
    unsupported: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def prepared(cls, written: dict[str, Any]) -> dict[str, Any]:
        """The keys to read, for a model in which one key decides how another is to be taken."""
        return written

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


def label_problem(labels: Mapping[str, str]) -> str | None:
    for key, value in labels.items():
        if key.startswith("system."):
            return f"labels that begin with 'system.' are the engine's, such as '{key}'"
        if not key.strip() or not value.strip():
            return f"a label needs a key and a value, unlike '{key}: {value}'"
    return None


def merged(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    both = {**weak, **strong}
    for key in weak.keys() & strong.keys():
        if isinstance(weak[key], dict) and isinstance(strong[key], dict):
            both[key] = merged(weak[key], strong[key])
    return both

"""Typed inputs and outputs: how they are declared, and how a value becomes one."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from stanchion.durations import as_iso, seconds
from stanchion.errors import Refusal
from stanchion.expressions import to_text
from stanchion.flow import document
from stanchion.flow.fields import Mark, Model, Objection, Range, is_template
from stanchion.flow.problems import suggestion
from stanchion.flow.shapes import ANYTHING, Reading, as_number, as_truth
from stanchion.settings import Settings

FILE_SCHEME = "stanchion://"

ValueType = Literal[
    "STRING", "INT", "FLOAT", "BOOL", "BOOLEAN", "SELECT", "ENUM", "MULTISELECT", "ARRAY", "JSON", "YAML",
    "DATE", "TIME", "DATETIME", "DURATION", "FILE", "URI", "EMAIL", "SECRET",
]  # fmt: skip
Name = Annotated[str, Mark.VERBATIM, Range(1)]
Described = Annotated[str | None, Mark.VERBATIM]

_LISTS = ("ARRAY", "MULTISELECT")
_CHOICES = ("SELECT", "ENUM", "MULTISELECT")
_DATES = ("DATE", "TIME", "DATETIME")
#: The types for which each key has an effect.
_APPLIES = {
    "values": _CHOICES,
    "expression": _CHOICES,
    "allowCustomValue": _CHOICES,
    "autoSelectFirst": _CHOICES,
    "itemType": _LISTS,
    "validator": ("STRING", "SECRET"),
    "min": ("INT", "FLOAT", "DURATION"),
    "max": ("INT", "FLOAT", "DURATION"),
    "after": _DATES,
    "before": _DATES,
    "allowedFileExtensions": ("FILE",),
}


def as_moment(value: Any) -> datetime:
    """UTC if no offset is given."""
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a date and time such as 2030-01-31T09:00:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _matching(pattern: str) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        if not re.fullmatch(pattern, text := str(value).strip()):
            raise TypeError
        return text

    return convert


def _from_json(value: Any) -> Any:
    return msgspec.json.decode(value) if isinstance(value, str) else msgspec.to_builtins(value, str_keys=True)


def _from_yaml(value: Any) -> Any:
    if not isinstance(value, str):
        return _from_json(value)
    found = document.parse(value, "YAML", Settings())
    return ANYTHING.read(found[0].data, (), Reading(), templated=False) if found else None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_text(msgspec.to_builtins(value, str_keys=True))


#: How to convert to each type, and what to say that it expects.
_SCALARS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "INT": (lambda value: as_number(value, whole=True), "a whole number"),
    "FLOAT": (lambda value: float(as_number(value, whole=False)), "a number such as 1.5"),
    "BOOL": (as_truth, "true or false"),
    "BOOLEAN": (as_truth, "true or false"),
    "JSON": (_from_json, "JSON"),
    "YAML": (_from_yaml, "YAML"),
    "DATE": (lambda value: date.fromisoformat(str(value).strip()).isoformat(), "a date such as 2030-01-31"),
    "TIME": (lambda value: time.fromisoformat(str(value).strip()).isoformat(), "a time such as 09:30:00"),
    "DATETIME": (
        lambda value: as_moment(value).astimezone(UTC).isoformat().replace("+00:00", "Z"),
        "a date and time such as 2030-01-31T09:00:00Z",
    ),
    "DURATION": (lambda value: as_iso(seconds(value)), "a duration such as 30s or PT1M"),
    "URI": (_matching(r"[A-Za-z][A-Za-z0-9+.-]*:\S+"), "a URI"),
    "EMAIL": (_matching(r"[^@\s]+@[^@\s]+"), "an e-mail address"),
    "FILE": (_matching(FILE_SCHEME + ".+"), "a file"),
}
_JSON_TYPES = {"INT": "integer", "FLOAT": "number", "BOOL": "boolean", "BOOLEAN": "boolean"}


def convert(kind: str, value: Any, item_kind: str | None = None) -> Any:
    """`value` as JSON data of that type, or a ValueError that says what is expected."""
    to_kind, expected = _SCALARS.get(kind, (_as_text, "a list" if kind in _LISTS else "text"))
    try:
        if kind not in _LISTS:
            return to_kind(value)
        if not isinstance(items := _from_json(value), list | tuple):
            raise TypeError
    except (TypeError, ValueError, OverflowError, Refusal):
        raise ValueError(
            f"expected {expected}, got {json.dumps(value, default=str, ensure_ascii=False)[:80]}"
        ) from None
    return [convert(item_kind, item) if item_kind else item for item in items]


class DependsOn(Model, kw_only=True):
    """When an input is asked for."""

    inputs: Annotated[Sequence[str], Mark.VERBATIM, "Inputs that are resolved first."] = ()
    condition: Annotated[str | None, "If false, the input is left empty."] = None


class Input(Model, kw_only=True):
    """A typed value that an execution, a Pause or a form is given."""

    id: Name
    type: Annotated[ValueType, Mark.VERBATIM] = "STRING"
    description: Described = None
    display_name: Described = None
    required: Annotated[bool, Mark.VERBATIM] = True
    defaults: Annotated[Any, Mark.TYPED, "Used when no value is given."] = None
    prefill: Annotated[Any, Mark.VERBATIM, "What a form suggests."] = None
    depends_on: Annotated[DependsOn | None, Mark.FIXED] = None
    values: Annotated[Sequence[str] | None, Mark.VERBATIM, "The choices."] = None
    expression: Annotated[Sequence[str] | None, "A template that gives the choices."] = None
    allow_custom_value: Annotated[bool, Mark.VERBATIM] = False
    auto_select_first: Annotated[bool, Mark.VERBATIM, "The first choice is the default."] = False
    is_radio: Annotated[bool, Mark.VERBATIM, "How a form shows the choices."] = False
    item_type: Annotated[ValueType | None, Mark.VERBATIM] = None
    validator: Annotated[str | None, Mark.VERBATIM, "A regular expression for the whole text."] = None
    min: Annotated[Any, Mark.VERBATIM] = None
    max: Annotated[Any, Mark.VERBATIM] = None
    after: Annotated[str | None, Mark.VERBATIM] = None
    before: Annotated[str | None, Mark.VERBATIM] = None
    allowed_file_extensions: Annotated[Sequence[str] | None, Mark.VERBATIM] = None

    spellings: ClassVar[Mapping[str, str]] = {"name": "id", "options": "values"}

    def objections(self) -> Iterator[Objection]:
        given = msgspec.to_builtins(self)
        for key, kinds in _APPLIES.items():
            if key in given and self.type not in kinds:
                yield key, f"'{key}' does not apply to an input of type {self.type}"
        if self.item_type in (*_LISTS, "SECRET", "SELECT", "ENUM"):
            yield "itemType", f"'itemType' cannot be {self.item_type}"
        if self.type in _CHOICES and not self.values and not self.expression:
            yield "type", f"an input of type {self.type} needs 'values' or 'expression'"
        try:
            re.compile(self.validator or "")
            self._bounds()
        except (re.error, ValueError) as error:
            yield "", f"the limits of input '{self.id}' are not valid: {error}"
            return
        if self.defaults is not None and not is_template(json.dumps(self.defaults)):
            try:
                self.accept(self.defaults, self.values)
            except ValueError as error:
                yield "defaults", f"the default of input '{self.id}' is not valid: {error}"

    def _bounds(self) -> list[Any]:
        bounds = (self.after, self.before) if self.type in _DATES else (self.min, self.max)
        return [None if bound is None else self._comparable(convert(self.type, bound)) for bound in bounds]

    def _comparable(self, value: Any) -> Any:
        return (
            seconds(value)
            if self.type == "DURATION"
            else as_moment(value)
            if self.type == "DATETIME"
            else value
        )

    def accept(self, given: Any, choices: Sequence[str] | None) -> Any:
        """The value that expressions see, or a ValueError."""
        value = convert(self.type, given, self.item_type)
        if choices is not None and not self.allow_custom_value:
            for chosen in map(to_text, value if self.type == "MULTISELECT" else [value]):
                if chosen not in choices:
                    raise ValueError(
                        f"'{chosen}' is not one of {', '.join(choices)}{suggestion(chosen, choices)}"
                    )
        if self.validator and not re.fullmatch(self.validator, value):
            raise ValueError(f"it does not match {self.validator}")
        if self.allowed_file_extensions and not value.endswith(tuple(self.allowed_file_extensions)):
            raise ValueError(f"the file's name must end with {' or '.join(self.allowed_file_extensions)}")
        least, most = self._bounds()
        if least is not None and self._comparable(value) < least:
            raise ValueError(f"{value} is below the limit of {self.after or self.min}")
        if most is not None and self._comparable(value) > most:
            raise ValueError(f"{value} is above the limit of {self.before or self.max}")
        return value

    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"enum": list(self.values)} if self.values else {}
        if self.type in _LISTS:
            schema = {"type": "array", "items": schema}
        elif self.type not in ("JSON", "YAML"):
            schema["type"] = _JSON_TYPES.get(self.type, "string")
        return {**schema, "description": self.description} if self.description else schema


class Output(Model, kw_only=True):
    """A typed result of a flow, or of a Loop's item."""

    id: Name
    value: Annotated[Any, Mark.TYPED]
    type: Annotated[ValueType | None, Mark.VERBATIM, "Without one, the value keeps its own type."] = None
    required: Annotated[bool, Mark.VERBATIM, "If false, it is left out when it cannot be rendered."] = True
    description: Described = None
    display_name: Described = None

"""The shape of a `Model`, derived from its annotations."""

import types
import typing
from collections import abc
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Literal

import msgspec

from stanchion.flow.fields import Mark, Model, Range
from stanchion.flow.problems import KeyPath, nearest, suggestion
from stanchion.flow.rows import Rows
from stanchion.flow.shapes import (
    ANYTHING,
    INVALID,
    Choice,
    Entries,
    Items,
    Length,
    Number,
    Reading,
    Render,
    Schema,
    Shape,
    Text,
    Truth,
)
from stanchion.flow.unions import Either


@dataclass
class Key:
    """One key of a model."""

    attribute: str
    name: str
    shape: Shape
    marks: frozenset[Mark]
    description: str
    required: bool
    default: Any

    @cached_property
    def is_credential(self) -> bool:
        return Mark.SECRET in self.marks

    def may_render(self, value: Any) -> bool:
        return Mark.VERBATIM not in self.marks and not (Mark.FIXED in self.marks and isinstance(value, str))

    def renderer(self, model: Model) -> Render | None:
        if Mark.VERBATIM in self.marks:
            return None
        return self.shape.renderer(getattr(model, self.attribute), self.name, Mark.TYPED in self.marks)

    def schema(self, definitions: Schema, templated: bool) -> Schema:
        describe = self.shape.own_schema if Mark.FIXED in self.marks else self.shape.schema
        schema = describe(definitions, templated and Mark.VERBATIM not in self.marks)
        if self.description:
            schema = {**schema, "description": self.description}
        return {**schema, "default": self.default} if isinstance(self.default, str | int | float) else schema


class _Definition(Shape):
    """Its keys may hold templates, but a template cannot stand for the whole."""

    written_as = (dict,)

    def read(self, value: Any, path: KeyPath, reading: Reading, templated: bool) -> Any:
        if not isinstance(value, dict):
            return reading.lose(path, self.misfit(value, path))
        return self.convert(value, path, reading, templated)

    def schema(self, definitions: Schema, templated: bool) -> Schema:
        return self.own_schema(definitions, templated)


class Member(_Definition):
    """One of a family of models, picked by its `type` key."""

    noun = "a mapping with a 'type'"

    def __init__(self, family: type) -> None:
        self.family = family

    def convert(self, value: Any, path: KeyPath, reading: Reading, templated: bool) -> Any:
        return reading.member(self.family, value, path)

    def own_schema(self, definitions: Schema, templated: bool) -> Schema:
        return {"$ref": f"#/$defs/Any{self.family.__name__}"}


class Fields(_Definition):
    noun = "a mapping"

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.spellings = _inherited(model, "spellings")
        self.unsupported = _inherited(model, "unsupported")

    @cached_property
    def keys(self) -> dict[str, Key]:
        keys = (_key(field) for field in msgspec.structs.fields(self.model))
        return {key.name: key for key in keys}

    def key(self, name: str) -> Key | None:
        return self.keys.get(name) or self.keys.get(self.spellings.get(name, ""))

    @cached_property
    def _required(self) -> list[Key]:
        return [key for key in self.keys.values() if key.required]

    def convert(self, value: Any, path: KeyPath, reading: Reading, templated: bool) -> Any:
        return self.build(value, path, reading, templated, owner="")

    def build(
        self, written: dict[str, Any], path: KeyPath, reading: Reading, templated: bool, owner: str
    ) -> Any:
        """Gives a model even if some of its keys are at fault, so that later checks can add theirs."""
        losses = reading.losses
        values: dict[str, Any] = {}
        misspelt = set()
        for name, value in self.model.prepared(written).items():
            if (key := self.key(name)) is None:
                reading.report((*path, name), self.why_unknown(name, _owner(path, owner)))
                if (meant := self._meant(name)) and meant not in written:
                    misspelt.add(meant)
                    reading.losses += 1
            elif key.attribute in values:
                reading.report((*path, name), f"'{key.name}' is given twice, under two spellings")
            elif value is not None or key.shape is ANYTHING:
                reading.has_credentials |= key.is_credential
                may_render = templated and key.may_render(value)
                values[key.attribute] = key.shape.read(value, (*path, name), reading, may_render)
        for key in self._required:
            if key.attribute not in values and key.name not in misspelt:
                reading.lose(path, f"{_owner(path, owner)} needs '{key.name}'")
            if values.get(key.attribute, INVALID) is INVALID:
                values[key.attribute] = _placeholder(key.shape)
        model = self.model(**{name: value for name, value in values.items() if value is not INVALID})
        if reading.losses == losses and not reading.stored:
            for dotted, cause in model.objections():
                reading.report((*path, *dotted.split(".")), cause)
        return model

    def _meant(self, name: str) -> str | None:
        return None if name in self.unsupported else nearest(name, self.keys)

    def why_unknown(self, name: str, owner: str) -> str:
        if name in self.unsupported:
            return f"{owner} cannot have '{name}': {self.unsupported[name]}"
        return f"{owner} has no key '{name}'{suggestion(name, self.keys)}"

    def inner_renderer(self, value: Any, key: str, typed: bool) -> Render | None:
        parts = [(own.attribute, render) for own in self.keys.values() if (render := own.renderer(value))]
        if not parts:
            return None
        return lambda scope, escaper: msgspec.structs.replace(
            value, **{attribute: render(scope, escaper) for attribute, render in parts}
        )

    def own_schema(self, definitions: Schema, templated: bool) -> Schema:
        name = self.model.__name__
        if name not in definitions:
            definitions[name] = {}  # a model may contain itself
            definitions[name] = self.object_schema(definitions, templated)
        return {"$ref": f"#/$defs/{name}"}

    def object_schema(self, definitions: Schema, templated: bool) -> Schema:
        properties = {name: key.schema(definitions, templated) for name, key in self.keys.items()}
        respelled = set(self.spellings.values())
        for other, ours in self.spellings.items():
            note = {"description": f"Another spelling of `{ours}`.", "x-spelling-of": ours}
            properties[other] = {**properties[ours], **note}
        return {
            "type": "object",
            "description": " ".join((self.model.__doc__ or "").split()),
            "properties": properties,
            "required": [key.name for key in self._required if key.name not in respelled],
            "additionalProperties": False,
        }


def _inherited(model: type[Model], table: str) -> dict[str, str]:
    return {
        name: text for base in reversed(model.__mro__) for name, text in vars(base).get(table, {}).items()
    }


def _owner(path: KeyPath, owner: str) -> str:
    return owner or next((f"'{step}'" for step in reversed(path) if isinstance(step, str)), "the flow")


def _placeholder(shape: Shape) -> Any:
    return [] if isinstance(shape, Items) else {} if isinstance(shape, Entries) else ""


@cache
def fields_of(model: type[Model]) -> Fields:
    return Fields(model)


def _key(field: msgspec.structs.FieldInfo) -> Key:
    notes = _notes(field.type)
    return Key(
        attribute=field.name,
        name=field.encode_name,
        shape=_shape(field.type),
        marks=frozenset(note for note in notes if isinstance(note, Mark)),
        description=next((note for note in reversed(notes) if isinstance(note, str)), ""),
        required=field.required,
        default=None if field.default is msgspec.NODEFAULT else field.default,
    )


def _notes(annotation: Any) -> list[Any]:
    """What `Annotated` says of a key, also from inside a union such as `Duration | None`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return [*_notes(arguments[0]), *arguments[1:]]
    if origin in (typing.Union, types.UnionType):
        return [note for argument in arguments for note in _notes(argument)]
    return []


def _shape(annotation: Any, bounds: Range | None = None) -> Shape:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        if Mark.DURATION in arguments:
            return Length(positive=Mark.LIMIT in arguments)
        if Mark.ROWS in arguments:
            return Rows()
        if Mark.FUNCTION in arguments:
            return Text()
        return _shape(arguments[0], next((note for note in arguments if isinstance(note, Range)), bounds))
    if origin in (typing.Union, types.UnionType):
        members = [_shape(argument, bounds) for argument in arguments if argument is not types.NoneType]
        return Either(members, optional=types.NoneType in arguments)
    if origin is Literal:
        return Choice(arguments)
    if (origin or annotation) in (list, tuple, abc.Sequence):
        return Items(_shape(arguments[0]) if arguments else ANYTHING, bounds)
    if (origin or annotation) in (dict, abc.Mapping):
        return Entries(_shape(arguments[1]) if arguments else ANYTHING, bounds)
    if annotation is Any:
        return ANYTHING
    if annotation in (int, float):
        return Number(whole=annotation is int, bounds=bounds)
    if annotation in (str, bool):
        return Text(bounds) if annotation is str else Truth()
    if not (isinstance(annotation, type) and issubclass(annotation, Model)):
        raise TypeError(f"a key cannot have the type {annotation}")
    return Member(annotation) if vars(annotation).get("is_family") else fields_of(annotation)

"""The shape of a key that can be written in several ways."""

from dataclasses import dataclass
from typing import Any

from stanchion.expressions import Escaper, Scope, Template
from stanchion.flow.problems import KeyPath
from stanchion.flow.shapes import Anything, Reading, Render, Schema, Shape, Text, Truth


@dataclass
class Either(Shape):
    members: list[Shape]
    optional: bool

    def __post_init__(self) -> None:
        self.noun = " or ".join(dict.fromkeys(member.noun for member in self.members))
        self.written_as = tuple(kind for member in self.members for kind in member.written_as)
        self.text = next((member for member in self.members if isinstance(member, Text | Anything)), None)

    def convert(self, value: Any, path: KeyPath, reading: Reading, templated: bool) -> Any:
        if value is None and self.optional:
            return None
        fitting = [member for member in self.members if isinstance(value, member.written_as)]
        if self.text in fitting and isinstance(value, str):
            # `"false"` and `no` would otherwise be taken for the very text that they were meant to turn off.
            fitting = [member for member in fitting if member is self.text or isinstance(member, Truth)]
        for member in sorted(fitting, key=lambda member: member is self.text):
            try:
                return member.convert(value, path, reading, templated)
            except TypeError:
                continue
        raise TypeError

    def inner_renderer(self, value: Any, key: str, typed: bool) -> Render | None:
        kind = list if isinstance(value, list | tuple) else dict
        if value is None or isinstance(value, str | int | float):
            return None
        member = next((member for member in self.members if issubclass(kind, member.written_as)), None)
        return member.inner_renderer(value, key, typed) if member else None

    def rendered(
        self, template: Template, key: str, typed: bool, scope: Scope, escaper: Escaper | None
    ) -> Any:
        if self.text and (escaper or not typed):
            return self.text.rendered(template, key, typed, scope, escaper)
        return super().rendered(template, key, typed, scope, escaper)

    def own_schema(self, definitions: Schema, templated: bool) -> Schema:
        members = [member.own_schema(definitions, templated) for member in self.members]
        return members[0] if len(members) == 1 else {"anyOf": members}

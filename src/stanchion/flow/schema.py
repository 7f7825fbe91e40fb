"""The JSON Schema of the flow format, for editors and forms.

Beside the standard keywords it has `x-category` on each type, `x-common` on the keys that a type shares with
all of its category, `x-language` on keys that hold code, and `x-spelling-of` on other spellings of a key.
"""

from stanchion.flow.blocks import Block, Repetition
from stanchion.flow.conditions import Condition
from stanchion.flow.definition import Flow
from stanchion.flow.fields import Model
from stanchion.flow.loader import Loader
from stanchion.flow.models import fields_of
from stanchion.flow.registry import Kind
from stanchion.flow.shapes import Schema
from stanchion.flow.task import Action, Task
from stanchion.flow.triggers import Trigger
from stanchion.flow.waits import Ending, Waiting

#: Each category by the base of its types; the first that fits counts.
_CATEGORIES: dict[type[Model], str] = {
    Action: "action",
    Repetition: "loop",
    Waiting: "wait",
    Block: "block",
    Ending: "ending",
    Trigger: "trigger",
    Condition: "condition",
}
_COMMON: tuple[type[Model], ...] = (Action, Block, Task, Trigger, Condition)
_MAPPERS = (("errorMapper", "typescript"), ("outputMapper", "typescript"))


def category(model: type[Model]) -> str:
    return next(name for base, name in _CATEGORIES.items() if issubclass(model, base))


def common_base(model: type[Model]) -> type[Model]:
    return next(base for base in _COMMON if issubclass(model, base))


def flow_schema(loader: Loader) -> Schema:
    """Covers every type that the loader knows, those of installed packages too."""
    definitions: Schema = {}
    for family, registry in loader.families.items():
        members = {}
        for kind, model in registry.models():
            # An installed action's class may have the name of one of ours.
            name = model.__name__ if model.__name__ not in definitions else f"{kind.name}{family.__name__}"
            definitions[name] = _type_schema(kind, model, definitions)
            members[name] = kind
        definitions[f"Any{family.__name__}"] = _dispatch(members)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Stanchion flow",
        **fields_of(Flow).object_schema(definitions, templated=True),
        "$defs": definitions,
    }


def _type_schema(kind: Kind, model: type[Model], definitions: Schema) -> Schema:
    schema = fields_of(model).object_schema(definitions, templated=True)
    properties = {"type": {"enum": list(kind.names), "x-common": True}, **schema["properties"]}
    for name in filter(fields_of(common_base(model)).key, properties):
        properties[name]["x-common"] = True
    for name, language in (*_MAPPERS, *kind.languages):
        if name in properties:
            properties[name]["x-language"] = language
    return {
        "title": kind.name,
        **schema,
        "x-category": category(model),
        "properties": properties,
        "required": ["type", *schema["required"]],
    }


def _dispatch(members: dict[str, Kind]) -> Schema:
    """With `if` rather than `oneOf`, an editor reports the one key at fault and not every type's."""
    return {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": [name for kind in members.values() for name in kind.names]}},
        "allOf": [
            {
                "if": {"required": ["type"], "properties": {"type": {"enum": list(kind.names)}}},
                "then": {"$ref": f"#/$defs/{name}"},
            }
            for name, kind in members.items()
        ],
    }

"""Filters and tests for lists and maps, and those that take any value."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from stanchion.expressions import nodes
from stanchion.expressions.library.registry import LIBRARY, Builtin, as_filter, as_test
from stanchion.expressions.operators import is_empty, items_of
from stanchion.expressions.run import Run
from stanchion.expressions.values import LISTS, is_collection, is_number, to_java_text, to_plain

# These three decide how their operand is evaluated, so they cannot be functions of its value.
LIBRARY.filters["raw"] = Builtin("raw", [], [], lambda _, value: nodes.raw(value))
LIBRARY.filters["default"] = Builtin(
    "default", ["default"], ["default"], lambda arguments, value: nodes.default(value, arguments["default"])
)
LIBRARY.tests["defined"] = Builtin("defined", [], [], lambda _, value: nodes.defined(value))


def _sequence(value: Any) -> Sequence[Any]:
    return value if isinstance(value, str) else items_of(value)


@as_filter()
def length(value: object) -> int:
    if value is None:
        return 0
    return len(value if isinstance(value, Mapping) else _sequence(value))


@as_filter()
def first(value: Any) -> Any:
    return next(iter(_sequence(value)), None)


@as_filter()
def last(value: Any) -> Any:
    return next(reversed(_sequence(value)), None)


@as_filter()
def slice_(value: Any, from_index: int = 0, to_index: int | None = None) -> Any:
    if from_index < 0 or (to_index is not None and to_index < from_index):
        raise ValueError("fromIndex must be 0 or more, and toIndex no less than it")
    return _sequence(value)[from_index:to_index]


@as_filter()
def reverse(value: Any) -> Any:
    return _sequence(value)[::-1]


@as_filter()
def sort(items: Sequence[Any]) -> list[Any]:
    if not (all(map(is_number, items)) or all(isinstance(item, str) for item in items)):
        raise ValueError("the items must be all numbers or all text")
    return sorted(items)


@as_filter()
def rsort(items: Sequence[Any]) -> list[Any]:
    return sort(items)[::-1]


@as_filter()
def join(run: Run, items: Sequence[Any], separator: str = "") -> str:
    texts = []
    size = -len(separator)
    for item in items:
        texts.append(to_java_text(item, run.limit))
        run.check_size(size := size + len(separator) + len(texts[-1]))
    return separator.join(texts)


@as_filter()
def chunk(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    if size < 1:
        raise ValueError("the size must be 1 or more")
    return [items[start : start + size] for start in range(0, len(items), size)]


@as_filter()
def distinct(run: Run, items: Sequence[Any]) -> list[Any]:
    seen: dict[Any, Any] = {}
    for item in to_plain(items, run.limit):
        seen.setdefault(json.dumps(item, sort_keys=True), item)
    return list(seen.values())


@as_filter()
def flatten(run: Run, items: Sequence[Any]) -> list[Any]:
    groups = [item if isinstance(item, LISTS) else [item] for item in items]
    run.check_size(sum(map(len, groups)))
    return [item for group in groups for item in group]


@as_filter()
def merge(value: object, items: object) -> Any:
    if value is None or items is None:
        return items if value is None else value
    if isinstance(value, Mapping) and isinstance(items, Mapping):
        return {**value, **items}
    if isinstance(value, Mapping):
        raise ValueError("only a map can be merged into a map")
    return [*items_of(value), *items_of(items)]


@as_filter()
def keys(value: Any) -> list[Any]:
    return list(value if isinstance(value, Mapping) else range(len(items_of(value))))


@as_filter()
def values(value: Mapping[str, Any]) -> list[Any]:
    return list(value.values())


@as_filter()
def class_name(value: Any) -> str:
    if is_collection(value):
        return "java.util.ArrayList" if isinstance(value, LISTS) else "java.util.LinkedHashMap"
    if type(value) is int:
        return "java.lang.Integer" if -(2**31) <= value < 2**31 else "java.lang.Long"
    return "java.lang." + {bool: "Boolean", float: "Double"}.get(type(value), "String")


@as_test("empty")
def _is_empty(value: object) -> bool:
    return is_empty(value)


@as_test("null")
def _is_null(value: object) -> bool:
    return value is None


@as_test("map")
def _is_map(value: object) -> bool:
    return isinstance(value, Mapping)


@as_test("iterable")
def _is_iterable(value: object) -> bool:
    return isinstance(value, LISTS)

"""What the operators do to values."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from stanchion.expressions.errors import Missing, excerpt
from stanchion.expressions.run import Run
from stanchion.expressions.values import LISTS, describe, is_collection, is_number, to_text

Operator = Callable[[Run, Any, Any], Any]

_MAX_BITS = 1024


def member(container: Any, key: Any) -> Any:
    """`container[key]`. Only maps and lists have members, so no Python attribute is within reach."""
    if is_collection(key):
        raise ValueError(f"{describe(key)} cannot be a key")
    name = to_text(key)
    if isinstance(container, (dict, Mapping)):
        try:
            return container[name]
        except KeyError:
            raise Missing(f"there is no key '{excerpt(name)}'") from None
    if isinstance(container, LISTS):
        if name.isdecimal() and len(name) < 20 and int(name) < len(container):
            return container[int(name)]
        raise Missing(f"there is no item '{excerpt(name)}' in a list of {len(container)}")
    holder = "text" if isinstance(container, str) else describe(container)
    raise Missing(f"there is no key '{excerpt(name)}' in {holder}")


def items_of(value: Any) -> list[Any] | tuple[Any, ...]:
    """What a loop walks through."""
    if isinstance(value, LISTS):
        return value
    if isinstance(value, Mapping):
        return [{"key": key, "value": item} for key, item in value.items()]
    raise ValueError(f"expected a list or a map, not {describe(value)}")


def truth(value: Any) -> bool:
    if not isinstance(value, (int, float, str)):
        raise ValueError(f"{describe(value)} is neither true nor false: test it with 'is null' or 'is empty'")
    return bool(value)


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (is_collection(value) and len(value) == 0)


def number(value: Any) -> Any:
    if not is_number(value):
        hint = " (convert it with '| number')" if isinstance(value, str) else ""
        raise ValueError(f"expected a number, not {describe(value)}{hint}")
    return value


def whole_number(value: Any) -> int:
    if number(value) != int(value):
        raise ValueError(f"expected a whole number, not {describe(value)}")
    return int(value)


def in_range(result: Any) -> Any:
    if not (result.bit_length() < _MAX_BITS if isinstance(result, int) else math.isfinite(result)):
        raise ValueError("the number is too large")
    return result


def equal(run: Run, left: Any, right: Any) -> bool:
    if isinstance(left, (str, int, float)) or left is None:
        return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
    run.spend_visits(len(left))
    if isinstance(left, LISTS):
        return (
            isinstance(right, LISTS)
            and len(left) == len(right)
            and all(equal(run, one, other) for one, other in zip(left, right, strict=True))
        )
    return (
        isinstance(right, Mapping)
        and len(left) == len(right)
        and all(key in right and equal(run, item, right[key]) for key, item in left.items())
    )


def contains(run: Run, container: Any, wanted: Any) -> bool:
    if container is None:
        return False
    if isinstance(container, str):
        return wanted is not None and run.text(wanted) in container
    if not is_collection(container):
        raise ValueError(f"expected text, a list or a map to search in, not {describe(container)}")

    return _has(run, container, wanted) or (
        isinstance(wanted, LISTS) and all(_has(run, container, item) for item in wanted)
    )


def _has(run: Run, collection: Any, item: Any) -> bool:
    if isinstance(collection, LISTS):
        if isinstance(item, str) or (is_number(item) and item not in (0, 1)):  # where Python's `==` agrees
            run.spend_work(len(collection))
            return item in collection
        run.spend_visits(len(collection))
        return any(equal(run, item, candidate) for candidate in collection)
    return not is_collection(item) and to_text(item) in collection


def _is_in(run: Run, item: Any, container: Any) -> bool:
    return _has(run, container, item) if is_collection(container) else contains(run, container, item)


def add(run: Run, left: Any, right: Any) -> Any:
    """For operands that are not text."""
    if isinstance(left, LISTS):
        added = right if isinstance(right, LISTS) else [right]
        run.spend_size(len(left) + len(added))
        return [*left, *added]
    return in_range(number(left) + number(right))


def _subtract(run: Run, left: Any, right: Any) -> Any:
    if isinstance(left, LISTS):
        removed = right if isinstance(right, LISTS) else [right]
        run.spend_size(len(left))
        return [item for item in left if not _has(run, removed, item)]
    return in_range(number(left) - number(right))


def _divide(_: Run, left: Any, right: Any) -> Any:
    number(left)
    if number(right) == 0:
        raise ValueError("division by zero")
    if isinstance(left, int) and isinstance(right, int):
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return in_range(left / right)


def _remainder(run: Run, left: Any, right: Any) -> Any:
    quotient = _divide(run, left, right)
    return left - quotient * right if isinstance(quotient, int) else math.fmod(left, right)


def inclusive_range(run: Run, start: Any, end: Any, increment: int = 1) -> list[Any]:
    if isinstance(start, str) and isinstance(end, str) and len(start) == len(end) == 1:
        return [chr(code) for code in inclusive_range(run, ord(start), ord(end), increment)]
    if increment == 0:
        raise ValueError("the increment of a range cannot be 0")
    first, last = whole_number(start), whole_number(end)
    count = max(0, (last - first) // increment + 1)
    # A range must fit in the passes that are left. The loop over it is what spends them.
    run.spend_passes(count)
    run.spend_passes(-count)
    run.spend_size(count)
    return list(range(first, first + count * increment, increment))


def _ordering(compare: Callable[[Any, Any], Any]) -> Operator:
    return lambda _, left, right: compare(number(left), number(right))


# The operators that need nothing but the values of both sides.
STRICT: dict[str, Operator] = {
    "==": equal,
    "equals": equal,
    "!=": lambda run, left, right: not equal(run, left, right),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "contains": contains,
    "isIn": _is_in,
    "-": _subtract,
    "*": lambda _, left, right: in_range(number(left) * number(right)),
    "/": _divide,
    "%": _remainder,
    "..": inclusive_range,
}

"""JSON, as it crosses to and from a worker."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from stanchion.errors import Failure


def _as_dict(value: object) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


to_json: Callable[[Any], bytes] = msgspec.json.Encoder(enc_hook=_as_dict).encode


def not_json(cause: Exception) -> Failure:
    return Failure("OUTPUT_NOT_JSON", f"The result is not JSON data: {cause}", retryable=False)

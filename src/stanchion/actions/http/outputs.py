"""A response's stored outputs, as later tasks read them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from stanchion.actions.http.content import parse_body
from stanchion.actions.http.messages import first_header


class Headers(dict[str, Any]):
    """Kept by lower-case name, and found in any case: a Kestra flow spells a name as its server does."""

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name if super().__contains__(name) else name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or super().__contains__(str(name).lower())


def with_headers_in_any_case(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    headers = stored.get("headers")
    return {**stored, "headers": Headers(headers)} if isinstance(headers, dict) else stored


class WithData(Mapping[str, Any]):
    """A response's stored outputs, plus `data`."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = stored

    @cached_property
    def _data(self) -> Any:
        headers = self._stored.get("headers")
        content_type = first_header(headers, "content-type") if isinstance(headers, Mapping) else ""
        return parse_body(self._stored["body"], str(content_type))

    def __getitem__(self, key: str) -> Any:
        return self._data if key == "data" else self._stored[key]

    def __contains__(self, key: object) -> bool:
        return key == "data" or key in self._stored

    def __iter__(self) -> Iterator[str]:
        yield from self._stored
        yield "data"

    def __len__(self) -> int:
        return len(self._stored) + 1

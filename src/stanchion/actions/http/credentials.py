"""Finds the credentials in headers, so that they can be concealed."""

import base64
from collections.abc import Iterable, Iterator

_KEYS = (f"{kind}{joint}key" for kind in ("api", "access", "auth", "subscription") for joint in ("", "-"))
_CREDENTIAL_ENDINGS = ("authorization", "token", "secret", "password", *_KEYS)
# Concealing `1` or `en` would mask those characters in every log line and output.
_SHORTEST_CREDENTIAL = 4
_SHORTEST_COOKIE = 8


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def credentials_in(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """The secrets among headers or query parameters: each whole value, and the bare token within it."""
    for name, value in pairs:
        name = name.lower()
        if name == "cookie":
            yield from _cookie_secrets(value, value.split(";"))
        elif name == "set-cookie":
            yield from _cookie_secrets(value, value.split(";")[:1])
        elif name.replace("_", "-").endswith(_CREDENTIAL_ENDINGS):
            parts = {value.strip(), value.strip().split(" ", 1)[-1]}
            yield from (part for part in parts if len(part) >= _SHORTEST_CREDENTIAL)


def _cookie_secrets(header: str, cookies: list[str]) -> Iterator[str]:
    parts = {part.strip(' "') for cookie in cookies for part in (cookie, cookie.partition("=")[2])}
    if secrets := [part for part in parts if len(part) >= _SHORTEST_COOKIE]:
        yield header
        yield from secrets

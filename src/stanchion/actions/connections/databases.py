"""Reads database URLs."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec

from stanchion.errors import Failure

_POSTGRES = re.compile(
    r"(?:jdbc:)?postgres(?:ql)?://(?P<login>[^/@]*@)?(?P<place>[^?]*)\??(?P<query>.*)", re.DOTALL
)
_HOSTS_AND_NAME = re.compile(r"(?:\[[^\]]*\]|:[0-9]+(?=[,/]|$)|[^:/@\[])*(?:/[^@]*)?")
# As in SQLAlchemy, sqlite:///a.db is relative and sqlite:////a.db absolute. JDBC's path is as written.
_SQLITE = re.compile(r"(?:jdbc:sqlite:|sqlite:(?:///|//)?)(?P<path>.*)", re.DOTALL)
_PASSWORD = re.compile(r"://[^:/]*:(.+)@|[?&](?:ssl)?password=([^&]+)")
_JDBC_NAMES = {"ApplicationName": "application_name", "connectTimeout": "connect_timeout"}


class Postgres(msgspec.Struct):
    #: A libpq URI.
    uri: str
    #: Its hosts and database name, which hold nothing secret.
    place: str
    username: str | None
    password: str | None
    schema: str | None

    def __str__(self) -> str:
        return f"postgresql://{self.place}"


class Sqlite(msgspec.Struct):
    #: Empty for a database in memory.
    path: str

    def __str__(self) -> str:
        return f"sqlite:{self.path or ':memory:'}"


def locate(url: str, username: str | None, password: str | None) -> Postgres | Sqlite:
    if postgres := _POSTGRES.fullmatch(url.strip()):
        if not _HOSTS_AND_NAME.fullmatch(place := postgres["place"]):
            problem = "The database URL's port or login is malformed: percent-encode any @ or / in a password"
            raise Failure("INVALID_REQUEST", problem)
        options = dict(pair.partition("=")[::2] for pair in postgres["query"].split("&") if pair)
        schema = unquote(options.pop("currentSchema", "")) or None
        if (ssl := options.pop("ssl", None)) is not None:
            options.setdefault("sslmode", "disable" if ssl == "false" else "verify-full")
        query = "&".join(f"{_JDBC_NAMES.get(name, name)}={value}" for name, value in options.items())
        return Postgres(
            f"postgresql://{postgres['login'] or ''}{place}?{query}", place, username, password, schema
        )
    if sqlite := _SQLITE.fullmatch(url.strip()):
        if username or password or "?" in sqlite["path"]:
            raise Failure("INVALID_REQUEST", "A SQLite database takes a path, and no login or options")
        return Sqlite("" if sqlite["path"] == ":memory:" else sqlite["path"])
    raise Failure(
        "INVALID_REQUEST",
        "A database URL starts with postgresql://, sqlite:, jdbc:postgresql:// or jdbc:sqlite:",
    )


def passwords_in(url: str) -> Iterator[str]:
    for match in _PASSWORD.finditer(url):
        yield from {match[1] or match[2], unquote(match[1] or match[2])}

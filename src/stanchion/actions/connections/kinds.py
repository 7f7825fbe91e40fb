"""The kinds of connection. In JSON, `type` says which."""

from collections.abc import Iterator
from typing import Annotated, Literal
from urllib.parse import quote_plus, urlsplit

import msgspec
from msgspec import Meta

from stanchion.actions.connections.databases import locate, passwords_in
from stanchion.actions.http.credentials import basic_authorization
from stanchion.actions.http.messages import TOKEN
from stanchion.errors import Failure

Text = Annotated[str, Meta(min_length=1)]
#: SMTPS is TLS from the start, SMTP_TLS requires STARTTLS, and SMTP uses STARTTLS if it is offered.
Transport = Literal["SMTPS", "SMTP_TLS", "SMTP"]


class Kind(
    msgspec.Struct,
    kw_only=True,
    tag_field="type",
    rename="camel",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    def secrets(self) -> Iterator[str]:
        raise NotImplementedError

    def target(self) -> str | None:
        """Where it leads, without anything secret."""
        raise NotImplementedError


class HttpConnection(Kind, kw_only=True):
    #: If set, the credentials go to this origin only. A check requests it, and Prompt uses it as its base.
    url: str | None = None

    def __post_init__(self) -> None:
        if self.url is not None:
            _origin("url", self.url)

    def target(self) -> str | None:
        return self.url and _origin("url", self.url)


class Basic(HttpConnection, kw_only=True, tag="basic"):
    """A username and password."""

    username: Text
    password: str = ""

    def secrets(self) -> Iterator[str]:
        yield self.password or self.username  # Some services take a key as the username.


class Bearer(HttpConnection, kw_only=True, tag="bearer"):
    """A fixed token."""

    token: Text

    def secrets(self) -> Iterator[str]:
        yield self.token.strip()


class ApiKey(HttpConnection, kw_only=True, tag="apiKey"):
    """A key in a `header` (by default X-API-Key) or in a `query` parameter."""

    key: Text
    header: Text | None = None
    query: Text | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.header and self.query:
            raise ValueError("give 'header' or 'query', not both")
        if self.header and not TOKEN.fullmatch(self.header):
            raise ValueError(f"{self.header!r} is not a header name")

    def secrets(self) -> Iterator[str]:
        yield self.key.strip()


class OAuth2(HttpConnection, kw_only=True, tag="oauth2"):
    """Client credentials, which are exchanged for tokens."""

    token_url: str
    client_id: Text
    client_secret: Text
    scope: str | None = None
    audience: str | None = None
    #: Where the token endpoint expects the client's id and secret.
    client_auth: Literal["header", "body"] = "header"

    def __post_init__(self) -> None:
        super().__post_init__()
        _origin("tokenUrl", self.token_url)

    def secrets(self) -> Iterator[str]:
        yield self.client_secret
        yield quote_plus(self.client_secret)
        yield self.basic_authorization().removeprefix("Basic ")

    def basic_authorization(self) -> str:
        return basic_authorization(quote_plus(self.client_id), quote_plus(self.client_secret))

    def target(self) -> str:
        return super().target() or _origin("tokenUrl", self.token_url)


class SlackWebhook(Kind, kw_only=True, tag="slack"):
    """An incoming webhook. Whoever knows its URL can post."""

    url: str

    def __post_init__(self) -> None:
        _origin("url", self.url)

    def secrets(self) -> Iterator[str]:
        yield self.url.strip()

    def target(self) -> str:
        return _origin("url", self.url)


class Database(Kind, kw_only=True, tag="database"):
    """A PostgreSQL or SQLite database."""

    url: str
    username: str | None = None
    password: str | None = None

    def __post_init__(self) -> None:
        try:
            locate(self.url, self.username, self.password)
        except Failure as failure:
            raise ValueError(failure.message) from None

    def secrets(self) -> Iterator[str]:
        yield from passwords_in(self.url)
        yield self.password or ""

    def target(self) -> str:
        return str(locate(self.url, self.username, self.password))


class Smtp(Kind, kw_only=True, tag="smtp"):
    """An account on a mail server."""

    host: Text
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password: str | None = None
    transport_strategy: Transport = "SMTPS"
    verify_server_identity: bool = True

    def secrets(self) -> Iterator[str]:
        yield self.password or ""

    def target(self) -> str:
        return f"{self.host}:{self.effective_port()}"

    def effective_port(self) -> int:
        return self.port or {"SMTPS": 465, "SMTP_TLS": 587, "SMTP": 25}[self.transport_strategy]


Connection = Basic | Bearer | ApiKey | OAuth2 | SlackWebhook | Database | Smtp


def _origin(key: str, url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        raise ValueError(f"'{key}' must start with http:// or https:// and a host, with no login before it")
    return f"{parts.scheme}://{parts.netloc}"

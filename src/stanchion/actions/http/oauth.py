"""Access tokens for OAuth2 client credentials (RFC 6749, section 4.4). They are kept in memory only."""

import asyncio
import time
from urllib.parse import urlencode

import msgspec

from stanchion.actions.connections.kinds import OAuth2
from stanchion.actions.connections.records import note_outcome, revision_of
from stanchion.actions.http.messages import Caller, Request, send
from stanchion.errors import Failure
from stanchion.settings import Settings

_RENEW_EARLY = 60
_UNSTATED_LIFETIME = 300
_TOKEN_TIMEOUT = 30


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float | None = None


class TokenSource:
    def __init__(self, name: str, connection: OAuth2, revision: str) -> None:
        self.revision = revision
        self._name = name
        self._connection = connection
        self._lock = asyncio.Lock()
        self._token = ""
        self._renew_at = 0.0
        self._failure: Failure | None = None

    async def token(self, caller: Caller) -> str:
        earlier_failure = self._failure
        async with self._lock:
            # Those who queued behind a refresh share its failure, and do not each try again.
            if self._failure and self._failure is not earlier_failure:
                raise Failure(*self._failure.args)
            if not self._token or time.monotonic() >= self._renew_at:
                await self._refresh(caller)
            caller.conceal(self._token)
            return self._token

    def discard(self, token: str) -> None:
        if token == self._token:
            self._token = ""

    async def _refresh(self, caller: Caller) -> None:
        asked_at = time.monotonic()
        try:
            grant = await _ask(self._connection, caller)
        except Failure as cause:
            problem = f"Connection '{self._name}' cannot get a token: {cause.message}"
            self._failure = Failure(
                "CONNECTION_UNAVAILABLE", problem, {"cause": cause.code}, None, cause.retry_after
            )
            note_outcome(caller.connections, self._name, problem)
            raise self._failure from None
        lifetime = _UNSTATED_LIFETIME if grant.expires_in is None else grant.expires_in
        self._token = grant.access_token
        self._renew_at = asked_at + lifetime - min(_RENEW_EARLY, lifetime / 2)
        note_outcome(caller.connections, self._name, None)


class Tokens:
    """One engine's token sources. Saving or reconnecting a connection, in any process, starts a new one."""

    def __init__(self, settings: Settings) -> None:
        self._sources: dict[str, TokenSource] = {}

    def source(self, caller: Caller, name: str, connection: OAuth2) -> TokenSource:
        revision = revision_of(caller.connections, name)
        if name not in self._sources or self._sources[name].revision != revision:
            self._sources[name] = TokenSource(name, connection, revision)
        return self._sources[name]

    async def aclose(self) -> None:
        self._sources.clear()


async def _ask(connection: OAuth2, caller: Caller) -> _Grant:
    form = {"grant_type": "client_credentials", "scope": connection.scope, "audience": connection.audience}
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
    if connection.client_auth == "header":
        headers["Authorization"] = connection.basic_authorization()
    else:
        form |= {"client_id": connection.client_id, "client_secret": connection.client_secret}
    request = Request(
        method="POST",
        url=connection.token_url,
        headers=headers,
        body=urlencode({name: value for name, value in form.items() if value}).encode(),
        follow_redirects=False,
        read_timeout=_TOKEN_TIMEOUT,
    )
    response = await send(request, caller)
    if response.status >= 300:
        raise response.failure()
    try:
        grant = msgspec.json.decode(response.body, type=_Grant, strict=False)
    except ValueError as error:
        raise Failure("INVALID_RESPONSE", f"{response.label} gave no token: {error}") from None
    if not grant.access_token:
        raise Failure("INVALID_RESPONSE", f"{response.label} gave an empty token")
    return grant

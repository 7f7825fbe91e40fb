"""What every request passes before it is routed, and what every response is given."""

import asyncio
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from litestar.types import ASGIApp, Receive, Scope, Send

from stanchion.server.refusals import error_body
from stanchion.settings import Settings

# The editors on the console's pages add style elements; scripts come only from files.
_POLICY = (
    b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; "
    b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_PAGE_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
_API_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
#: Two steps after /executions are a namespace and a flow, unless the first is an execution's id.
_START = re.compile(r"/api/v1/executions/(?![0-9a-f]{22}/)([^/]+/[^/]+)/?")
_STOPPING = "the server is stopping; executions under way carry on when it is back"


class Front:
    def __init__(self, app: ASGIApp, settings: Settings, stop: asyncio.Event) -> None:
        self._app, self._stop = app, stop
        listed = settings.allowed_hosts.lower().replace(",", " ").split()
        self._hosts = ["localhost", urlsplit(settings.base_url).hostname or "localhost", *listed]
        self._is_ours = lru_cache(maxsize=64)(self._is_our_host)

    def _is_our_host(self, header: bytes) -> bool:
        """A page of another site can reach this server under that site's name, but never under an address."""
        try:
            host = urlsplit("//" + header.decode()).hostname or ""
            return any(fnmatchcase(host, pattern) for pattern in self._hosts) or bool(ip_address(host))
        except ValueError:
            return False

    def _objection(self, scope: Any) -> tuple[int, str] | None:
        host = next((value for name, value in scope["headers"] if name == b"host"), b"")
        if not self._is_ours(host):
            name = host.decode(errors="replace")
            return (
                400,
                f"the host '{name}' is not this server's; set STANCHION_URL or STANCHION_ALLOWED_HOSTS",
            )
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return 400, "the URL holds a NUL character"
        return (503, _STOPPING) if self._stop.is_set() else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        extra = _API_HEADERS if scope["path"].startswith("/api/") else _PAGE_HEADERS
        has_begun = False

        async def send_with_headers(message: Any) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                message["headers"] = [*message["headers"], *extra]
            await send(message)

        if objection := self._objection(scope):
            return await _refuse(send_with_headers, *objection)
        if scope.get("method") == "POST" and (start := _START.fullmatch(scope["path"])):
            scope["path"] = f"/api/v1/flows/{start[1]}/executions"
        try:
            await self._app(scope, receive, send_with_headers)
        except asyncio.CancelledError:
            # An engine that closes cancels what waits for it.
            if has_begun or not self._stop.is_set():
                raise
            await _refuse(send_with_headers, 503, _STOPPING)


async def _refuse(send: Any, status: int, message: str) -> None:
    body = error_body(status, message, [])
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})

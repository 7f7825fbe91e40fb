"""Opens connections. Whatever fails here fails before any byte of the request is sent."""

import select
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp.connector import Connection

from stanchion.actions.http.destinations import Destinations
from stanchion.errors import Failure

# Shorter than servers' own idle limits (2 s and up), so that a write does not cross their hang-up.
_KEEP_ALIVE = 1.0


@dataclass
class _Dial:
    host: str
    opened: bool = False
    objection: str | None = None


_dial: ContextVar[_Dial] = ContextVar("dial")


class Connector(aiohttp.TCPConnector):
    def __init__(self, destinations: Destinations) -> None:
        # No limit: attempts already hold a network slot each.
        super().__init__(limit=0, keepalive_timeout=_KEEP_ALIVE, socket_factory=self._checked_socket)
        self._destinations = destinations

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        dial = _Dial((req.proxy or req.url).raw_host or "")
        beyond_proxy = req.proxy and self._destinations.objection(req.url.raw_host or "")
        if objection := beyond_proxy or self._destinations.name_objection(dial.host):
            raise Failure("DESTINATION_BLOCKED", objection)
        _dial.set(dial)
        while True:
            try:
                connection = await super().connect(req, traces, timeout)
            except (aiohttp.ClientError, OSError) as error:
                raise _failure(error, dial) from None
            if dial.opened or not _has_hung_up(connection):
                return connection
            connection.close()

    def _checked_socket(self, address_info: aiohttp.AddrInfoType) -> socket.socket:
        """Sees the very address that is connected to, so a second DNS answer cannot slip past the check."""
        family, kind, protocol, _, address = address_info
        dial = _dial.get()
        if objection := self._destinations.objection(dial.host, str(address[0])):
            dial.objection = objection
            raise PermissionError(objection)
        opened = socket.socket(family, kind, protocol)
        dial.opened = True
        return opened


def _has_hung_up(connection: Connection) -> bool:
    """An idle connection is readable only if the server has closed it, which a busy loop may have missed."""
    if connection.transport is None:
        return True
    poll = select.poll()
    poll.register(connection.transport.get_extra_info("socket"), select.POLLIN)
    return bool(poll.poll(0))


def _failure(error: Exception, dial: _Dial) -> Failure:
    if dial.objection and not dial.opened:
        return Failure("DESTINATION_BLOCKED", dial.objection)
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return Failure("TLS_ERROR", f"the certificate is not trusted: {error.certificate_error}")
        case aiohttp.ClientSSLError():
            return Failure("TLS_ERROR", f"the TLS handshake failed: {error.os_error}")
        case aiohttp.ClientHttpProxyError(status=status) if status < 500:
            return Failure(f"HTTP_{status}", f"the proxy answered {status} {error.message}")
        case aiohttp.ClientHttpProxyError():
            cause = f"the proxy answered {error.status} {error.message}"
        case aiohttp.InvalidURL():
            return Failure("INVALID_REQUEST", f"'{dial.host}' is not a valid host")
        case aiohttp.ClientConnectorDNSError():
            cause = f"the name was not found ({error.strerror})"
        case aiohttp.ClientConnectorError(os_error=ConnectionRefusedError()):
            cause = "the connection was refused"
        case aiohttp.ClientConnectorError():
            cause = str(error.os_error) or type(error.os_error).__name__
        case TimeoutError():
            cause = "it did not accept the connection in time"
        case _:
            cause = type(error).__name__
    return Failure("NETWORK_UNREACHABLE", f"could not reach {dial.host}: {cause}")

"""The life of a server: one engine and one listening socket, on one loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

import msgspec
import uvicorn

from stanchion.errors import Refusal
from stanchion.runtime.engine import Engine
from stanchion.server.accounts import first_sign_in_link
from stanchion.server.app import create_app
from stanchion.server.duties import duties
from stanchion.settings import Settings

_BACKLOG = 2048
#: For requests that are being answered when the server is told to stop.
_LAST_ANSWERS = 0.1


class Serving(NamedTuple):
    engine: Engine
    port: int
    #: For the first admin, while nobody has a password.
    sign_in_link: str | None


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are for whoever runs the server to handle."""
        yield


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise Refusal(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit it. Without it, a response's body waits some 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("127.0.0.1", "::1") or ip_address(host).is_unspecified:
        return f"http://localhost:{port}"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    settings: Settings, host: str = "127.0.0.1", port: int = 8080, flows_folder: Path | None = None
) -> AsyncIterator[Serving]:
    """Answers requests for as long as it is open. On leaving, attempts get `shutdown_grace` seconds to finish."""
    with _listen(host, port) as listener:
        settings = msgspec.structs.replace(settings, url=settings.url or _url(listener))
        engine, stop = await Engine(settings=settings).__aenter__(), asyncio.Event()
        answering: asyncio.Task[None] | None = None
        try:
            async with duties(engine, flows_folder) as duty:
                config = uvicorn.Config(
                    create_app(engine, duty, stop),
                    interface="asgi3",
                    lifespan="off",
                    ws="none",
                    log_config=None,
                    log_level="warning",
                    access_log=False,
                    server_header=False,
                    backlog=_BACKLOG,
                    timeout_keep_alive=75,
                    timeout_graceful_shutdown=int(settings.shutdown_grace) + 2,
                )
                server, link = _Server(config), first_sign_in_link(engine.store.database, settings)
                answering = asyncio.create_task(server.serve([listener]))
                try:
                    yield Serving(engine, listener.getsockname()[1], link)
                finally:
                    stop.set()
                    server.should_exit = True
                    await asyncio.sleep(_LAST_ANSWERS)
        finally:
            await engine.close(settings.shutdown_grace)
            if answering:
                await answering

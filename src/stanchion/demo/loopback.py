"""A small HTTP server on loopback, for services that stand in for real ones."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


class Reply(NamedTuple):
    status: int
    body: str
    headers: Mapping[str, str]


def json_reply(status: int, data: Any, headers: Mapping[str, str] | None = None) -> Reply:
    return Reply(status, json.dumps(data), {"Content-Type": "application/json", **(headers or {})})


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128


@contextmanager
def serving(answer: Callable[[Request], Reply], port: int = 0) -> Iterator[str]:
    """Gives the URL. Each connection has its own thread."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            target, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(Request(target.path, dict(parse_qsl(target.query)), self.headers, sent))
            body = reply.body.encode()
            with suppress(OSError):  # The caller has timed out.
                self.send_response(reply.status)
                for name, value in {**reply.headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

        def log_message(self, format: str, *args: Any) -> None:
            """The flow's own log tells the story."""

    with _Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()

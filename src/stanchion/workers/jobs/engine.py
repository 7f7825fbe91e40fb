"""A worker's end of its connection to the engine."""

import os
import sys
from _thread import allocate_lock

from stanchion.workers import wire


class Engine:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._incoming = os.fdopen(descriptor, "rb")
        self._outgoing = os.fdopen(descriptor, "wb", closefd=False)
        # A copy, in case the user's code redirects standard output.
        self._log = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        self._asking = allocate_lock()

    def receive(self) -> bytes:
        """Raises EOFError once the engine has hung up."""
        header = self._incoming.read(wire.HEADER.size)
        if len(header) < wire.HEADER.size:
            raise EOFError
        return self._incoming.read(wire.HEADER.unpack(header)[1])

    def send(self, kind: int, body: bytes = b"") -> None:
        self._outgoing.write(wire.frame(kind, body))
        self._outgoing.flush()

    def entering(self) -> None:
        """The user's code starts now, and so does its time limit."""
        self.send(wire.RUNNING)

    def ask(self, question: str) -> str:
        with self._asking:
            self.send(wire.QUESTION, question.encode())
            return self.receive().decode()

    def log(self, level: str, message: str) -> None:
        message = message.replace("\n", wire.RECORD_NEWLINE)
        self._log.write(f"{wire.RECORD}{level} {message}\n".encode(errors="backslashreplace"))
        self._log.flush()

"""Telling when two failures have the same cause."""

import hashlib
import re

from stanchion.core.errors import Error

#: Quoted text, e-mail addresses, and any word with a digit in it: numbers, ids, addresses, times.
_PARTICULARS = re.compile(r"""'[^'\s]*'|"[^"\s]*"|[\w.+-]+@[\w.-]+|[\w.:-]*\d[\w.:-]*|\b[a-f]{8,}\b""")
_LONGEST = 200


def fold(message: str) -> str:
    """The first line, without what differs from one execution to the next."""
    line = message.strip().partition("\n")[0][:_LONGEST]
    return _PARTICULARS.sub("…", line)


def cause_of(namespace: str, flow_id: str, error: Error) -> str:
    parts = (namespace, flow_id, error.task, error.code, fold(error.message))
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]

"""Ids that sort by the time at which they were made."""

import os
import time

_last = 0


def new_id() -> str:
    """22 hexadecimal digits: the millisecond, then 44 random bits. Within a process they only grow."""
    global _last
    fresh = (time.time_ns() // 1_000_000) << 44 | int.from_bytes(os.urandom(6)) >> 4
    # A random step, so that two processes in the same millisecond do not count through the same ids.
    _last = fresh = fresh if fresh > _last else _last + 1 + (fresh & 0xFFFFFF)
    return f"{fresh:022x}"


def may_be_id(value: object) -> bool:
    """Anything else names nothing, and a database may refuse even to look for it."""
    return isinstance(value, str) and value.isprintable()


def first_id_at(moment: float) -> str:
    return f"{int(min(max(moment * 1000, 0), 2**44 - 1)) << 44:022x}"

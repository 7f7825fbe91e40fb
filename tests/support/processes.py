"""Watching other processes."""

import asyncio
from pathlib import Path


def alive(pid):
    """A zombie is not: in a container, nobody may ever collect it."""
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)

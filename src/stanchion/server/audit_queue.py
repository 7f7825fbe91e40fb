"""Audit entries for what an execution has already recorded itself."""

import asyncio
import logging

from stanchion.settings import Settings
from stanchion.store.database import Database, StoreError
from stanchion.store.people import Audit, AuditEntry


class AuditQueue:
    """Writes within a second. That spares each start a commit, and a request that has taken effect does not
    fail because its entry cannot be written just now."""

    def __init__(self, settings: Settings) -> None:
        self._entries: list[AuditEntry] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, database: Database, entry: AuditEntry) -> None:
        self._database = database
        self._entries.append(entry)
        self._timer = self._timer or asyncio.get_running_loop().call_later(1, self.flush)

    def flush(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        try:
            Audit(self._database).add(self._entries)
            self._entries, self._timer = [], None
        except StoreError as error:
            logging.getLogger("stanchion").warning("The audit log is behind: %s", error)
            self._timer = asyncio.get_running_loop().call_later(5, self.flush)

    async def aclose(self) -> None:
        self.flush()
        if self._timer:
            self._timer.cancel()

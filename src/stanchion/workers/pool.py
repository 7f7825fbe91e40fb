"""Worker processes that are started on demand, reused, and retired when idle."""

import asyncio
import marshal
import time
from typing import Any, ClassVar

from stanchion.errors import Failure
from stanchion.flow.attempt import Attempt
from stanchion.settings import Settings
from stanchion.workers.worker import TimeLimit, Worker

#: The name of a function in `jobs.serve.JOBS`, then its arguments, which `marshal` must be able to carry.
Job = tuple[Any, ...]


class Pool:
    """Has a worker for every call in progress: the engine's slots are what limits those."""

    idle_seconds: ClassVar[float] = 60

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._workers: set[Worker] = set()
        #: Each with the time at which it fell idle, oldest first.
        self._idle: list[tuple[Worker, float]] = []
        self._retirement: asyncio.TimerHandle | None = None

    async def call(self, job: Job, attempt: Attempt | None = None, limit: TimeLimit | None = None) -> Any:
        """Gives the job's result or raises `Failure`. If cancelled, it returns once the worker is gone."""
        request = marshal.dumps(job)
        if worker := self._take_idle():
            try:
                return await worker.call(request, attempt, limit)
            except Failure as failure:
                died_while_idle = failure.code == "WORKER_DIED" and not worker.entered
                if not died_while_idle:
                    raise
            finally:
                self._release(worker)
        worker = self._start()
        try:
            return await worker.call(request, attempt, limit)
        finally:
            self._release(worker)

    async def aclose(self) -> None:
        if self._retirement:
            self._retirement.cancel()
        self._idle.clear()
        for worker in self._workers:
            worker.retire()
        if self._workers:
            await asyncio.wait([worker.ended for worker in self._workers])

    def _start(self) -> Worker:
        worker = Worker(self.settings)
        self._workers.add(worker)
        worker.ended.add_done_callback(lambda _: self._workers.discard(worker))
        return worker

    def _take_idle(self) -> Worker | None:
        # The most recently used, so that the surplus after a burst ages and retires.
        while self._idle:
            worker, _ = self._idle.pop()
            if worker.usable:
                return worker
        return None

    def _release(self, worker: Worker) -> None:
        if worker.usable:
            self._idle.append((worker, time.monotonic()))
            if self._retirement is None:
                self._retire_idle()

    def _retire_idle(self) -> None:
        self._retirement = None
        while self._idle:
            worker, since = self._idle[0]
            if (left := since + self.idle_seconds - time.monotonic()) > 0:
                self._retirement = asyncio.get_running_loop().call_later(left, self._retire_idle)
                return
            del self._idle[0]
            worker.retire()


class QueuedPool(Pool):
    """A small pool for short work that takes no slot. Calls wait their turn."""

    size: ClassVar[int] = 4

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._turns = asyncio.Semaphore(self.size)

    async def call(self, job: Job, attempt: Attempt | None = None, limit: TimeLimit | None = None) -> Any:
        async with self._turns:
            return await super().call(job, attempt, limit)

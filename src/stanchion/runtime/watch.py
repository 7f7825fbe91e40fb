"""Executions that are not in memory: noticing when one needs driving, claiming it, and waiting for one."""

import asyncio
import heapq
import logging
from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from stanchion.core.messages import Command
from stanchion.core.state import QUEUED, Execution
from stanchion.errors import NotFound, Refusal
from stanchion.runtime import setbacks
from stanchion.runtime.clock import Timer
from stanchion.runtime.live import Live
from stanchion.store.database import StoreError
from stanchion.store.executions import Status
from stanchion.store.queue import queue_name

if TYPE_CHECKING:
    from stanchion.runtime.driver import Driver

logger = logging.getLogger("stanchion")

POLL = 0.05
#: A death changes nothing in the store, so owners are checked every so many polls.
_POLLS_PER_ROLL_CALL = 10
_CLAIMS_PER_COMMIT = 200
_AWAITED_PER_LOOK = 100
#: A server loads a parked execution this long before its time, so that many which are due at once start on time.
_LEAD = 15.0


def _is_due_soon(live: Live) -> bool:
    return live.idle_since is None


class Watch:
    def __init__(self, driver: "Driver") -> None:
        self._driver, self._store = driver, driver.store
        #: It takes every execution that needs an engine, and not only those that it was asked about.
        self.serving = False
        #: Executions that this engine is to see through, and that are parked or driven by another one.
        #: Each has the time at which this engine means to wake it, if it does.
        self.followed: dict[str, float | None] = {}
        #: Executions that cannot be driven, and why.
        self.troubled: dict[str, Refusal] = {}
        self._waiters: dict[str, list[asyncio.Future[Execution]]] = {}
        #: Those that have a letter from this engine. It makes sure that somebody opens it.
        self._addressees: set[str] = set()
        #: Followed ones whose row must be watched, as no timer of this engine will bring them back.
        self._abroad: set[str] = set()
        #: Awaited ones whose row is read at the next look, and those that take turns to be read again.
        self._newly_awaited: set[str] = set()
        self._round: list[str] = []
        self._sleepers: list[tuple[float, str]] = []
        self._alarm: Timer | None = None
        self._has_news = False
        self._polls = 0
        self._poller = driver.loop.call_later(POLL, self._poll)

    def expect(self, addressees: Iterable[str]) -> None:
        for execution_id in addressees:
            self._addressees.add(execution_id)
            self._has_news = True

    def follow(self, execution_id: str) -> None:
        if execution_id not in self._driver.live and not self.serving:
            self.followed.setdefault(execution_id)
            self._abroad.add(execution_id)
            self._hurry()

    def rest(self, execution_id: str) -> "asyncio.Future[Execution]":
        """Done when the execution has ended, or when only a person or a signal can move it."""
        future: asyncio.Future[Execution] = self._driver.loop.create_future()
        self._waiters.setdefault(execution_id, []).append(future)
        if self._driver.is_closed:
            future.set_exception(Refusal("the engine is closed"))
        elif execution_id not in self._driver.live:
            self._newly_awaited.add(execution_id)
            self._hurry()
        return future

    async def ending(self, execution_id: str) -> Execution:
        """The end of the execution, or of the last one that retries it, however long a pause may last."""
        while True:
            execution = await self.rest(execution_id)
            if execution.done and not execution.successor:
                return execution
            execution_id = execution.successor or execution_id
            await asyncio.sleep(0 if execution.done else POLL * _POLLS_PER_ROLL_CALL)

    async def drain(self, patient: bool) -> None:
        """Until all that this engine has started or set off is at rest; or, if not `patient`, parked."""
        driver = self._driver
        while True:
            if driver.is_closed:
                raise Refusal("the engine is closed")
            if patient and (pending := [*driver.live, *self.followed]):
                await asyncio.gather(*map(self.rest, pending), return_exceptions=True)
            elif (
                self._addressees
                or self._has_news
                or not driver.is_idle
                or any(map(_is_due_soon, driver.live.values()))
            ):
                await asyncio.sleep(POLL / 25)
                if driver.is_idle:
                    driver.clock.idle()
            else:
                return

    def released(self, execution: Execution, wake_at: float | None, resting: bool) -> None:
        """This engine has committed the execution's end, or parked it."""
        if resting and execution.id not in self._addressees:
            self._resolve(execution.id, execution)
        elif not self.serving:
            self.followed[execution.id] = None
            if wake_at is not None:
                self._sleep(execution.id, wake_at)

    def _resolve(self, execution_id: str, result: Execution | Refusal) -> None:
        self.followed.pop(execution_id, None)
        self._abroad.discard(execution_id)
        for future in self._waiters.pop(execution_id, ()):
            if not future.done():
                future.set_exception(result) if isinstance(result, Refusal) else future.set_result(result)

    def set_aside(self, execution_id: str, cause: Refusal) -> None:
        if isinstance(cause, StoreError):
            self.follow(execution_id)
            self._abroad.add(execution_id)  # it is loaded again once the store answers
            return
        self.troubled[execution_id] = cause
        self._addressees.discard(execution_id)
        self._resolve(execution_id, cause)

    def never_started(self, execution_id: str, cause: Refusal) -> None:
        self._resolve(execution_id, cause)

    def _sleep(self, execution_id: str, wake_at: float) -> None:
        if self.followed.get(execution_id) == wake_at:
            return
        self.followed[execution_id] = wake_at
        heapq.heappush(self._sleepers, (wake_at, execution_id))
        if self._sleepers[0][1] == execution_id:
            self._set_alarm()

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = (
            self._driver.clock.call_at(self._sleepers[0][0], self._hurry) if self._sleepers else None
        )

    def _hurry(self) -> None:
        if not self._has_news:
            self._has_news = True
            self._driver.request_flush()

    def after_commit(self) -> None:
        if self._has_news:
            self._look()
        if self._waiters and self._driver.is_idle:
            self._driver.loop.call_soon(self._idle)

    def _idle(self) -> None:
        if self._driver.is_idle and any(
            not each.done() for futures in self._waiters.values() for each in futures
        ):
            self._driver.clock.idle()

    def _poll(self) -> None:
        driver = self._driver
        self._poller = driver.loop.call_later(POLL, self._poll)
        self._polls += 1
        if driver.is_stalled:
            return
        try:
            self._store.database.reconnect()
            if not driver.holds_its_lock:
                driver.request_flush()  # a commit is where a lost lock is dealt with
                return
            due = self._round or (self._sleepers and self._sleepers[0][0] <= driver.clock.now())
            if self._store.database.may_have_changed() or due or self._polls % _POLLS_PER_ROLL_CALL == 0:
                self._look()
            elif self.serving:
                self._take_due()
        except StoreError:
            return  # it is asked again at the next poll
        self._idle()

    def _look(self) -> None:
        self._has_news = False
        driver = self._driver
        if driver.closing:
            return
        try:
            self._deliver()
            now = driver.clock.now()
            woken: list[str] = []
            while self._sleepers and self._sleepers[0][0] <= now and len(woken) < _CLAIMS_PER_COMMIT:
                woken.append(heapq.heappop(self._sleepers)[1])
            self._set_alarm()
            self._abroad.update(each for each in woken if each in self.followed)
            awaited = (*self._newly_awaited, *self._next_awaited())
            self._check({each for each in (*self._abroad, *awaited) if each not in driver.live})
            self._newly_awaited.clear()
            self._check_queues()
            if self.serving:
                self._take_due()
                if self._polls % _POLLS_PER_ROLL_CALL == 0:
                    self.take(self.orphans())
        except StoreError as error:
            logger.debug("The store does not answer: %s", error)

    def _next_awaited(self) -> list[str]:
        """Another engine may have moved any of them, but a look must not grow with their number."""
        self._round = self._round or list(self._waiters)
        chosen = self._round[-_AWAITED_PER_LOOK:]
        del self._round[-_AWAITED_PER_LOOK:]
        for execution_id in chosen:
            if patient := [each for each in self._waiters.pop(execution_id, ()) if not each.done()]:
                self._waiters[execution_id] = patient
        return [each for each in chosen if each in self._waiters]

    def _take_due(self) -> None:
        soon = self._driver.clock.now() + _LEAD
        parked = self._store.executions.parked(soon, _CLAIMS_PER_COMMIT + len(self.troubled))
        if self.take([execution_id for execution_id, _ in parked]):
            self._hurry()

    def _deliver(self) -> None:
        driver, addressees = self._driver, self._store.inbox.addressees()
        unposted = {letter.execution for letter in driver.batch.letters}
        self._addressees.intersection_update([*addressees, *unposted])
        wanted = (self._addressees, self.followed, self._waiters)
        self.take([each for each in addressees if self.serving or any(each in group for group in wanted)])
        for execution_id in addressees:
            if live := driver.live.get(execution_id):
                self.open_letters(live)

    def open_letters(self, live: Live) -> None:
        inbox = self._store.inbox
        for letter in inbox.letters(live.id):
            if letter.id not in live.letters and not live.is_gone:
                live.letters.add(letter.id)
                self._driver.batch.consumed.append(letter)
                self._driver.batch.afterwards.append(partial(live.letters.discard, letter.id))
                self._has_news = True
                try:
                    message = inbox.open(letter)
                    # A sender that never heard of its commit posts it again.
                    sent_as = message.id if isinstance(message, Command) else None
                    if sent_as and any(each.id == sent_as for each in live.execution.activity):
                        live.touch()
                    else:
                        live.receive(message)
                except Exception as error:
                    setbacks.give_up(self._driver, live, error)

    def _check(self, execution_ids: Iterable[str]) -> None:
        now, needy = self._driver.clock.now(), []
        for execution_id in execution_ids:
            summary = self._store.executions.get(execution_id)
            if summary is None or execution_id in self.troubled:
                self._resolve(
                    execution_id,
                    self.troubled.get(execution_id) or NotFound(f"there is no execution '{execution_id}'"),
                )
                continue
            status = summary.status
            if status.resting and not self._store.inbox.letters(execution_id):
                self._resolve_stored(execution_id)
            elif status.owner or (status.wake_at is not None and status.wake_at <= now):
                needy.append(execution_id)
            elif status.wake_at is not None:
                self._abroad.discard(execution_id)
                self._sleep(execution_id, status.wake_at)
            elif (
                status.state == QUEUED
                and not self.serving
                and self._is_blocked(queue_name(*summary.identity[1:3]))
            ):
                needy.append(execution_id)  # to come to rest
        self.take(needy)

    def _resolve_stored(self, execution_id: str) -> None:
        try:
            self._resolve(execution_id, self._driver.load(execution_id)[0])
        except StoreError:
            raise
        except Refusal as cause:
            self._resolve(execution_id, cause)

    def _check_queues(self) -> None:
        """Somebody who awaits a queued execution is not kept waiting behind a paused or crashed one."""
        is_blocked = cache(self._is_blocked)
        for live in self._driver.live.values() if self._waiters and not self.serving else ():
            if (
                live.execution.queued
                and live.execution.state == QUEUED
                and live.next_seq
                and is_blocked(live.flow_name)
            ):
                live.is_blocked = True
                live.touch()

    def _is_blocked(self, flow: str) -> bool:
        ahead = [self._store.executions.get(each) for each in self._store.queue.admitted(flow)]
        return bool(ahead) and all(each and self._is_stuck(each.status) for each in ahead)

    def _is_stuck(self, status: Status) -> bool:
        return bool(status.resting) or (
            status.owner is not None and not self._store.database.is_held(status.owner)
        )

    def orphans(self) -> list[str]:
        executions, database = self._store.executions, self._store.database
        return [
            each
            for owner in executions.owners()
            if not database.is_held(owner)
            for each in executions.owned_by(owner)
        ]

    def is_free(self, status: Status) -> bool:
        """One that this engine owns and no longer holds was dropped while the store was away."""
        return (
            status.owner is None
            or status.owner == self._driver.owner
            or not self._store.database.is_held(status.owner)
        )

    def take(self, execution_ids: Iterable[str]) -> list[str]:
        """Drives those of them that no living engine owns, and gives their ids."""
        driver = self._driver
        loaded = []
        for execution_id in execution_ids:
            if execution_id in driver.live or execution_id in self.troubled:
                continue
            summary = self._store.executions.get(execution_id)
            if summary is None:
                self._store.inbox.remove([letter.id for letter in self._store.inbox.letters(execution_id)])
            elif self.is_free(summary.status):
                try:
                    loaded.append((Live(driver, *driver.load(execution_id)), summary.status))
                except StoreError:
                    raise
                except Refusal as cause:
                    logger.error("%s", cause)
                    self.set_aside(execution_id, cause)
        return [live.id for live in self.claim(loaded)]

    def claim(self, loaded: list[tuple[Live, Status]]) -> list[Live]:
        """Takes those that are still as they were read."""
        if not loaded:
            return []
        driver, executions = self._driver, self._store.executions
        owner = driver.owner
        try:
            with self._store.database.transaction():
                # In PostgreSQL, asking within the transaction keeps a last owner from regaining its lock meanwhile.
                won = [
                    (live, status)
                    for live, status in loaded
                    if self.is_free(status) and executions.claim(live.id, status.owner, owner, live.next_seq)
                ]
        except StoreError:
            self._abroad.update(live.id for live, _ in loaded)  # they may be its own all the same
            raise
        for live, status in won:
            live.told_paused = None
            self.troubled.pop(live.id, None)
            self.followed.pop(live.id, None)
            self._abroad.discard(live.id)
            driver.attach(live)
            if status.owner:
                driver.directories.remove_interrupted(live.execution)
        for live, _ in won:
            for child in live.execution.awaited_children:
                self.follow(child)
        for live, _ in won:
            self.open_letters(live)
        return [live for live, _ in won]

    def close(self) -> None:
        self._poller.cancel()
        self._sleepers.clear()
        self._set_alarm()
        for futures in self._waiters.values():
            for future in futures:
                future.cancel()
        self._waiters.clear()

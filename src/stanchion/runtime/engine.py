"""The engine: every operation, written once for Python, the command line and the server."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import msgspec

from stanchion import loading
from stanchion.core import commands
from stanchion.core import messages as m
from stanchion.core.state import FlowRef, Person, Trial
from stanchion.errors import Refusal
from stanchion.expressions import to_text
from stanchion.flow.definition import Flow
from stanchion.flow.loader import LoadedFlow
from stanchion.runtime import operations, queries
from stanchion.runtime.catalog import system_user
from stanchion.runtime.clock import Clock
from stanchion.runtime.driver import Driver
from stanchion.runtime.live import Live
from stanchion.runtime.results import Execution, ExecutionSummary, Preview, summarize
from stanchion.runtime.starting import Start, as_json_data, store_file
from stanchion.settings import Settings
from stanchion.store import Store
from stanchion.store.search import Search
from stanchion.workers.importing import stop_if_importing

if TYPE_CHECKING:
    from stanchion.runtime.dependencies import Dependencies
    from stanchion.runtime.incidents import Incidents

Runnable = LoadedFlow | Flow | str | os.PathLike[str]
Inputs = Mapping[str, Any] | None
#: One loop value or index, or one for each loop around the task, outermost first.
Item = Any | Sequence[Any]

#: How long attempts under way may take to finish when the engine is interrupted.
INTERRUPT_GRACE = 2.0


class Engine:
    """Runs flows in this process. Any number of engines, in any processes, can share one store.

    An operation that changes an execution returns it once it is at rest: ended, or paused until a person or
    a signal moves it. With `wait=False` it returns as soon as the change is on disk. Bad requests raise
    `Refusal` and change nothing.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        clock: Clock | None = None,
        random: Random | None = None,
        driver: Callable[[Settings, Clock, Random], Driver] = Driver,
    ) -> None:
        settings = settings or Settings.from_environment()
        self.settings = settings if home is None else msgspec.structs.replace(settings, home=os.fspath(home))
        self._clock, self._random = clock or Clock(), random or Random()
        self._make_driver = driver
        self._driver: Driver | None = None

    async def __aenter__(self) -> Self:
        stop_if_importing()
        self._driver = self._make_driver(self.settings, self._clock, self._random)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        """A normal exit first sees through all that needs no wait of more than a minute."""
        try:
            if kind is None and self._driver:
                await self._driver.watch.drain(patient=False)
        finally:
            await self.close(INTERRUPT_GRACE)

    async def close(self, grace: float = 0) -> None:
        """Stops at once, after giving attempts under way `grace` seconds. `recover` carries on with the rest."""
        if driver := self._driver:
            self._driver = None
            await driver.close(grace)

    @property
    def driver(self) -> Driver:
        if self._driver is None:
            raise Refusal("the engine is not open; use it as `async with Engine() as engine`")
        return self._driver

    @property
    def store(self) -> Store:
        return self.driver.store

    def save(self, flow: Runnable, *, by: Person | None = None, based_on: int | None = None) -> int:
        """Makes the flow the one that subflows and triggers use, and gives its revision."""
        return self.driver.catalog.save(self._loaded(flow), by or system_user(), based_on).revision

    def flow(self, namespace: str, flow_id: str, revision: int | None = None) -> LoadedFlow:
        return self.driver.catalog.find(namespace, flow_id, revision)[1]

    def _loaded(self, flow: Runnable) -> LoadedFlow:
        return flow if isinstance(flow, LoadedFlow) else loading.load(flow, self.settings)

    async def run(
        self,
        flow: Runnable,
        inputs: Inputs = None,
        *,
        labels: Mapping[str, str] | None = None,
        others: Iterable[Runnable] = (),
        key: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Saves the flow, and `others` that it may call or set off, and runs it.

        Give a FILE input as a `Path`. A `key` that this flow was run with before gives that execution.
        """
        driver, by = self.driver, by or system_user()
        start = Start(driver, self._loaded(flow)).give(inputs or {})
        if labels:
            labels = {name: to_text(value) for name, value in self._data(labels, "the labels").items()}
        for other in [self._loaded(other) for other in others]:
            driver.catalog.save(other, by)
        ref = driver.catalog.ref(start.flow, by)
        if key is None:
            return await self._started(start.create(ref, labels, by=by.name), wait)

        def start_once() -> str:
            execution_id, is_new = driver.reserve(f"run {start.flow.namespace}/{start.flow.id} {key}")
            if is_new:
                start.create(ref, labels, id=execution_id, by=by.name)
            return execution_id

        execution_id = await driver.transact(start_once)
        return await self.wait(execution_id) if wait else self.get(execution_id)

    async def try_task(
        self,
        flow: Runnable,
        task_id: str,
        inputs: Inputs = None,
        *,
        outputs: Mapping[str, Any] | None = None,
        others: Iterable[Runnable] = (),
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Runs one task alone, once: no retries, links or triggers. `outputs` stands in for other tasks', by
        id. The execution is recorded, and the flow does not become the newest revision."""
        driver, flow, by = self.driver, self._loaded(flow), by or system_user()
        driver.catalog.offer(flow).node(task_id)
        if not isinstance(outputs, Mapping | None):
            raise Refusal("the outputs must be a mapping from task ids to their outputs")
        optional = [msgspec.structs.replace(item, required=False) for item in flow.definition.inputs]
        start = Start(driver, flow).give(inputs or {}, declared=optional)
        # A required input that was left out fails the task if it is read, rather than reading as empty.
        missing = {item.id for item in flow.definition.inputs if item.required}
        start.inputs = {
            key: value for key, value in start.inputs.items() if value is not None or key not in missing
        }
        trial = Trial(task_id, self._data(outputs or {}, "the outputs"))
        for other in [self._loaded(other) for other in others]:
            driver.catalog.save(other, by)
        driver.store.flows.keep_source(flow)
        return await self._started(start.create(FlowRef(flow.digest, 0, by), by=by.name, trial=trial), wait)

    async def _started(self, live: Live, wait: bool) -> Execution:
        if wait:
            return await self.wait(live.id)
        await live.driver.committed()
        return Execution(live.execution)

    def _data(self, value: Any, what: str) -> Any:
        return as_json_data(value, what, self.settings.max_output_size)

    async def wait(self, execution_id: str) -> Execution:
        """Drives the execution if no other engine does, until it is at rest. For a chain of retries, gives the last."""
        execution = await self.driver.watch.rest(execution_id)
        while execution.successor:
            execution = await self.driver.watch.rest(execution.successor)
        return Execution(execution)

    async def drain(self) -> None:
        """Waits until all that this engine has started or set off is at rest, however long that takes."""
        await self.driver.watch.drain(patient=True)

    def get(self, execution_id: str) -> Execution:
        return Execution(operations.read(self.driver, execution_id))

    def executions(self, search: Search | None = None) -> list[ExecutionSummary]:
        """Oldest first, unless the search says otherwise."""
        return [summarize(summary) for summary in self.store.executions.search(search or Search())]

    def attempts(self, search: queries.AttemptSearch) -> queries.AttemptPage:
        return queries.attempts(self.driver, search)

    def counts(
        self, since: float, period: float, periods: int, namespaces: Sequence[str] | None = None
    ) -> queries.Counts:
        """`since` is in seconds since the epoch, and each period lasts `period` seconds."""
        return queries.counts(self.driver, since, period, periods, namespaces)

    def is_orphaned(self, execution_id: str) -> bool:
        """Whether it could move by itself, but no living engine has it: it needs `recover`, or a server."""
        summary = self.store.executions.get(execution_id)
        if summary is None or summary.status.resting or execution_id in self.driver.live:
            return False
        owner, wake_at = summary.status.owner, summary.status.wake_at
        return (
            not self.store.database.is_held(owner)
            if owner
            else wake_at is not None and wake_at < self._clock.now() - 1
        )

    async def recover(self, *flows: Runnable, due_only: bool = False, wait: bool = True) -> list[Execution]:
        """Carries on every execution whose engine has died. With `due_only`, those that are parked until later
        are left. Pass the `flows` whose functions cannot be imported by name, such as closures."""
        driver, watch = self.driver, self.driver.watch
        for flow in flows:
            driver.catalog.offer(self._loaded(flow))
        parked = driver.store.executions.parked(self._clock.now() if due_only else float("inf"))
        ids = dict.fromkeys(
            [*watch.orphans(), *(id for id, _ in parked), *watch.take(driver.store.inbox.addressees())]
        )
        for execution_id in ids:
            watch.follow(execution_id)
        watch.take(watch.orphans())
        if wait:
            await (watch.drain(patient=False) if due_only else self.drain())
        return [self.get(execution_id) for execution_id in ids if execution_id not in watch.troubled]

    @property
    def troubles(self) -> dict[str, Refusal]:
        """The executions that this engine could not drive, such as damaged ones, and why."""
        return dict(self.driver.watch.troubled)

    async def _command(self, execution_id: str, command: m.Command, wait: bool) -> Execution:
        way = [execution_id]
        if isinstance(command, m.Resume | m.Answer | m.SendSignal | m.Release):
            way = operations.way_to_wait(self.driver, execution_id, command)
        self._data(command, "the command's values")
        await operations.command(
            self.driver, way[-1], msgspec.structs.replace(command, by=command.by or system_user())
        )
        for inner in reversed(way[1:]) if wait else ():
            await self.wait(inner)
        return await self.wait(execution_id) if wait else self.get(execution_id)

    async def kill(
        self, execution_id: str, *, reason: str | None = None, by: Person | None = None, wait: bool = True
    ) -> Execution:
        """Stops its work and its children, and runs `finally`. A second kill stops `finally` too."""
        return await self._command(execution_id, m.Kill(by=by, reason=reason), wait)

    async def skip(
        self,
        execution_id: str,
        task_id: str,
        *,
        output: Any = None,
        item: Item = None,
        index: Item = None,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Skips a skippable task that the execution failed or is held on, and carries on after it."""
        skip = m.Skip(
            by=by,
            reason=reason,
            target=_target(task_id, item, index),
            output=self._data(output, "the output"),
        )
        return await self._command(execution_id, skip, wait)

    async def release(
        self,
        execution_id: str,
        task_id: str | None = None,
        *,
        retry: bool,
        item: Item = None,
        index: Item = None,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Ends a hold: tries the task again with fresh retry counts, or lets its failure go on its way."""
        release = m.Release(by=by, reason=reason, target=_target(task_id, item, index), retry=retry)
        return await self._command(execution_id, release, wait)

    @property
    def incidents(self) -> "Incidents":
        from stanchion.runtime.incidents import Incidents

        return Incidents(self.driver)

    @property
    def dependencies(self) -> "Dependencies":
        from stanchion.runtime.dependencies import Dependencies

        return Dependencies(self.driver)

    def _newest(self, execution_id: str, latest: bool) -> FlowRef | None:
        if not latest:
            return None
        flow = self.get(execution_id).flow
        return self.driver.catalog.find(flow.namespace, flow.id)[0]

    async def restart(
        self,
        execution_id: str,
        *,
        latest: bool = False,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Runs again what failed or was killed, with fresh retry counts. `latest` moves to the newest revision."""
        return await self._command(
            execution_id, m.Restart(by=by, reason=reason, flow=self._newest(execution_id, latest)), wait
        )

    def preview_restart(self, execution_id: str, *, latest: bool = False) -> Preview:
        from stanchion.runtime.advice import preview_restart

        execution = operations.read(self.driver, execution_id)
        ref = self._newest(execution_id, latest)
        reopening = commands.plan_restart(execution, m.Restart(flow=ref))
        plan = self.driver.catalog.plan(ref) if ref else execution.plan
        return preview_restart(reopening, plan, (ref or execution.flow).revision)

    async def replay(
        self,
        execution_id: str,
        from_task: str | None = None,
        *,
        item: Item = None,
        index: Item = None,
        latest: bool = False,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Starts a new execution with the same inputs, and with the results from before `from_task`."""
        from stanchion.runtime.replaying import Replaying

        replaying = Replaying(
            self.driver, execution_id, _target(from_task, item, index), self._newest(execution_id, latest)
        )
        return await self._started(
            replaying.start(by or system_user(), self._data(reason, "the reason")), wait
        )

    def preview_replay(
        self,
        execution_id: str,
        from_task: str | None = None,
        *,
        item: Item = None,
        index: Item = None,
        latest: bool = False,
    ) -> Preview:
        from stanchion.runtime.replaying import Replaying

        return Replaying(
            self.driver, execution_id, _target(from_task, item, index), self._newest(execution_id, latest)
        ).preview()

    async def resume(
        self,
        execution_id: str,
        inputs: Inputs = None,
        *,
        task_id: str | None = None,
        item: Item = None,
        index: Item = None,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Ends a Pause, or fills in the form of a Wait."""
        given = {name: self._uploaded(value, execution_id) for name, value in (inputs or {}).items()}
        resume = m.Resume(
            by=by, reason=reason, target=_target(task_id, item, index), inputs=self._data(given, "the inputs")
        )
        return await self._command(execution_id, resume, wait)

    def _uploaded(self, value: Any, execution_id: str) -> Any:
        if not isinstance(value, Path):
            return value
        return store_file(
            self.driver, value, execution_id, operations.read(self.driver, execution_id).is_confidential
        )

    async def signal(
        self,
        execution_id: str,
        name: str,
        data: Any = None,
        *,
        reason: str | None = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Answers a Wait. If none waits for `name` yet, the signal is kept until one does."""
        return await self._command(
            execution_id,
            m.SendSignal(by=by, reason=reason, name=name, data=self._data(data, "the data")),
            wait,
        )

    async def answer(
        self,
        execution_id: str,
        approved: bool,
        comment: str | None = None,
        *,
        task_id: str | None = None,
        item: Item = None,
        index: Item = None,
        by: Person | None = None,
        wait: bool = True,
    ) -> Execution:
        """Approves or rejects an Approval. With `by`, that person must be one of its approvers."""
        target = _target(task_id, item, index)
        answer = m.Answer(by=by, reason=comment, target=target, approved=approved, verified=by is not None)
        return await self._command(execution_id, answer, wait)

    async def comment(self, execution_id: str, text: str, *, by: Person | None = None) -> Execution:
        """Adds to the execution's activity log."""
        return await self._command(execution_id, m.AddComment(by=by, reason=text), wait=False)


def _target(task_id: str | None, item: Item, index: Item) -> m.Target:
    def listed(value: Item) -> list[Any]:
        return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]

    return m.Target(task_id, [to_text(value) for value in listed(item)], listed(index))


def run(
    flow: Runnable, inputs: Inputs = None, *, home: str | os.PathLike[str] | None = None, **options: Any
) -> Execution:
    """Runs a flow, with all that it sets off, and blocks until it is at rest. `options` are those of `Engine.run`."""
    stop_if_importing()

    async def main() -> Execution:
        async with Engine(home) as engine:
            execution = await engine.run(flow, inputs, **options)
            await engine.drain()
            return execution

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise Refusal("stanchion.run blocks; inside async code, use `await engine.run(...)` on an Engine")
    return asyncio.run(main())

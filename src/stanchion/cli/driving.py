"""Running a command against the workspace, and staying with an execution until it is at rest."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from stanchion.cli import output
from stanchion.cli.workspace import Report, Workspace, open_workspace

T = TypeVar("T")

_EXIT_CODES = {"SUCCESS": 0, "WARNING": 0, "PAUSED": 3, "QUEUED": 3}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def perform(work: Callable[[Workspace], Awaitable[T]], if_stopped: Callable[[], None] = lambda: None) -> T:
    """Ctrl-C or SIGTERM closes the workspace, calls `if_stopped` and exits. A second one waits for nothing."""
    received: list[int] = []

    async def main() -> T:
        task = asyncio.current_task()
        assert task

        def stop(number: int) -> None:
            received.append(number)
            task.cancel()

        for number in _STOP_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        async with open_workspace() as workspace:
            return await work(workspace)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        if not received:
            raise
    if_stopped()
    raise click.exceptions.Exit(128 + received[0])


def drive(change: Callable[[Workspace], Awaitable[str]], as_json: bool) -> int:
    """Makes the change, and sees the execution whose id it gives through. Gives the exit code."""
    document = output.JsonOutput() if as_json else None

    async def work(workspace: Workspace) -> Report:
        return await workspace.settle(await change(workspace))

    report = perform(work)
    if document:
        document.write(report.json_chunks())
    else:
        output.say([[line.message] for line in report.iter_logs()])
        output.say([[f"{report.state} {report.id}"]])
    return _EXIT_CODES.get(report.state, 1)


def carry_on(execution_id: str, change: Callable[[Workspace], Awaitable[None]], as_json: bool) -> int:
    """`drive`, for a change to an execution that exists."""

    async def changed(workspace: Workspace) -> str:
        await change(workspace)
        return execution_id

    return drive(changed, as_json)

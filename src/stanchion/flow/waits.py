"""Waits and endings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from stanchion.flow.blocks import Block, Branches, Tasks
from stanchion.flow.conversions import as_moment
from stanchion.flow.fields import Duration, Mark, Objection, is_template
from stanchion.flow.inputs import Input, dependency_objections, repeated_ids
from stanchion.flow.task import Task

Form = Annotated[Sequence[Input], Mark.FIXED]


class Waiting(Block, kw_only=True):
    """A task that pauses the execution."""

    is_wait: ClassVar[bool] = True

    def objections(self) -> Iterator[Objection]:
        if self.retry and not any(tasks for _, tasks in self.body()):
            yield "retry", "a wait cannot be retried; handle its failure with 'onError'"


class Pause(Waiting, kw_only=True):
    """Waits for `stanchion resume`, or for `pauseDuration`. Outputs: `onResume`, `resumed`."""

    pause_duration: Annotated[Duration | None, "After this, `behavior` applies."] = None
    behavior: Annotated[Literal["RESUME", "WARN", "FAIL", "CANCEL"], "When the duration has passed."] = (
        "RESUME"
    )
    on_resume: Annotated[Form, "Inputs to give when resuming."] = ()
    on_pause: Annotated[Task | None, Mark.VERBATIM, "Runs as the pause begins."] = None
    tasks: Annotated[Tasks, "Run after the pause."] = ()

    spellings: ClassVar[Mapping[str, str]] = {"delay": "pauseDuration"}

    def body(self) -> Branches:
        yield "onPause", [self.on_pause] if self.on_pause else []
        yield "tasks", self.tasks

    def objections(self) -> Iterator[Objection]:
        yield from super().objections()
        if self.pause_duration is None and self.behavior != "RESUME":
            yield "behavior", "'behavior' says what happens after 'pauseDuration', which is not set"
        if self.pause_duration is not None and self.timeout is not None:
            yield "timeout", "give 'pauseDuration' or 'timeout', not both; 'behavior: FAIL' fails at the end"
        yield from repeated_ids("onResume", self.on_resume)
        yield from dependency_objections("onResume", self.on_resume)


class Wait(Waiting, kw_only=True):
    """Waits for a date, a signal or a form, whichever comes first. Output: `data`."""

    until: Annotated[str | None, "An ISO-8601 date and time; UTC if it has no offset."] = None
    signal: Annotated[str | None, "The name of a signal. One that was sent early is kept."] = None
    form: Annotated[Form, "Inputs to give with `stanchion resume`."] = ()

    def objections(self) -> Iterator[Objection]:
        yield from super().objections()
        yield from repeated_ids("form", self.form)
        yield from dependency_objections("form", self.form)
        if self.until is None and self.signal is None and not self.form:
            yield "", "a Wait needs 'until', 'signal' or 'form'"
        if self.until is not None and not is_template(self.until):
            try:
                as_moment(self.until)
            except ValueError as error:
                yield "until", f"'until': {error}"


class Approval(Waiting, kw_only=True):
    """Waits for `stanchion approve` or `reject`. Outputs: `approved`, `by`, `comment`; or fails with
    REJECTED."""

    message: Annotated[str, "What is being asked."] = ""
    approvers: Annotated[Sequence[str], "Names or e-mail addresses of those who may answer."] = ()


class Ending(Task, kw_only=True):
    """A task that ends the execution."""

    def objections(self) -> Iterator[Objection]:
        for key, value in (("retry", self.retry), ("timeout", self.timeout), ("next", self.next)):
            if value:
                yield key, f"{type(self).__name__} ends the execution, so it cannot have '{key}'"


class End(Ending, kw_only=True):
    """Starts nothing new, waits for running work, runs `finally` and ends the execution."""

    state: Annotated[
        Literal["SUCCESS", "WARNING", "FAILED", "KILLED", "CANCELLED", "CANCELED"], "To end in."
    ] = "SUCCESS"
    outputs: Annotated[Mapping[str, Any] | None, Mark.TYPED, "Become the execution's outputs."] = None


class StopAndError(Ending, kw_only=True):
    """Fails the execution with STOPPED, which nothing maps, retries, catches or allows."""

    error_message: Annotated[str, "The error's message."] = "Stopped"

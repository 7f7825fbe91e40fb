"""The small actions that only compute."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from stanchion.durations import seconds
from stanchion.errors import Failure
from stanchion.expressions import is_true
from stanchion.flow.attempt import InstantAttempt
from stanchion.flow.fields import Duration, Level, Mark, Range
from stanchion.flow.task import InstantAction, Outputs, Suspension


class Log(InstantAction, kw_only=True):
    """Writes to the execution's log."""

    message: Annotated[str | Sequence[str], "One line, or several."]
    level: Annotated[Level, "Of every line."] = "INFO"

    def apply(self, attempt: InstantAttempt) -> None:
        for line in [self.message] if isinstance(self.message, str) else self.message:
            attempt.log(self.level, line)


class Return(InstantAction, kw_only=True):
    """Gives a text as its output `value`."""

    format: Annotated[str | None, "The text."] = None

    def apply(self, attempt: InstantAttempt) -> Outputs:
        return {"value": self.format}


class OutputValues(InstantAction, kw_only=True):
    """Gives a mapping as its output `values`. As in Kestra, templates in it become text."""

    values: Annotated[Mapping[str, Any], "Plain numbers, lists and maps keep their type."]

    def apply(self, attempt: InstantAttempt) -> Outputs:
        return {"values": self.values}


class Assert(InstantAction, kw_only=True):
    """Fails with ASSERTION_FAILED unless every condition holds."""

    conditions: Annotated[Sequence[str], Mark.FIXED, Range(1), "Templates that must be true."]
    error_message: Annotated[str | None, "Begins the error's message."] = None

    def apply(self, attempt: InstantAttempt) -> None:
        false = [index for index, condition in enumerate(self.conditions) if not is_true(condition)]
        if false:
            written = attempt.as_written(self).conditions
            cause = "; ".join(f"{written[index].strip()} is false" for index in false)
            raise Failure(
                "ASSERTION_FAILED", f"{self.error_message}: {cause}" if self.error_message else cause
            )


class Fail(InstantAction, kw_only=True):
    """Fails, like any task that goes wrong: mappers, retries and error links apply."""

    error_message: Annotated[str, "The error's message."] = "Task failure"
    error_code: Annotated[str, "The error's code."] = "TASK_FAILED"
    condition: Annotated[str | None, "Fail only if this is true."] = None

    def apply(self, attempt: InstantAttempt) -> None:
        if self.condition is None or is_true(self.condition):
            raise Failure(self.error_code.strip() or "TASK_FAILED", self.error_message)


class Sleep(InstantAction, kw_only=True):
    """Waits for a time. It holds no worker, and goes on after a crash."""

    duration: Annotated[Duration, "How long."]

    def apply(self, attempt: InstantAttempt) -> Suspension:
        return Suspension(delay=seconds(self.duration))

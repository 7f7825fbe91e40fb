"""Retry strategies, as they are written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, ClassVar, Literal

from stanchion.durations import seconds
from stanchion.flow.fields import Duration, Mark, Model, Objection, Range

DEFAULT_INTERVAL = 5.0
MOST_RETRIES = 1000

Codes = Annotated[
    Sequence[str], Mark.VERBATIM, Range(1), "Exact codes, patterns such as `HTTP_5*`, `transient` or `*`."
]


class Retry(Model, kw_only=True):
    """One retry strategy."""

    codes: Codes = ("*",)
    max_retries: Annotated[
        int | None, Range(0, MOST_RETRIES), "Calls after the first; 3 if no limit is set."
    ] = None
    max_attempts: Annotated[int | None, Range(1), "Calls in all."] = None
    max_duration: Annotated[Duration | None, "No retry is due later than this after the first call."] = None
    type: Annotated[Literal["constant", "linear", "exponential", "random"], "How the delay grows."] = (
        "constant"
    )
    interval: Annotated[Duration | None, "The first delay; 5 s if not set."] = None
    min_interval: Annotated[Duration | None, "For `random`: the shortest delay."] = None
    max_interval: Annotated[Duration | None, "The longest delay; a day if not set."] = None
    delay_factor: Annotated[float | None, Range(1), "For `exponential`; 2 if not set."] = None
    jitter: Annotated[float, Range(0, 1), "Adds a random share of the delay, up to this fraction."] = 0
    warning_on_retry: Annotated[bool, "Success after a retry is WARNING."] = False
    behavior: Annotated[
        Literal["RETRY_FAILED_TASK", "CREATE_NEW_EXECUTION"], "Retry the task, or the whole execution."
    ] = "RETRY_FAILED_TASK"

    spellings: ClassVar[Mapping[str, str]] = {"maxAttempt": "maxAttempts", "retryDelay": "interval"}

    def objections(self) -> Iterator[Objection]:
        if self.max_retries is not None and self.max_attempts is not None:
            yield (
                "maxAttempts",
                "give 'maxRetries' (calls after the first) or 'maxAttempts' (all calls), not both",
            )
        if self.delay_factor is not None and self.type != "exponential":
            yield "delayFactor", "'delayFactor' needs 'type: exponential'"
        if self.type == "random":
            yield from self._random_objections()
            return
        if self.min_interval is not None:
            yield "minInterval", "'minInterval' needs 'type: random'"
        first = DEFAULT_INTERVAL if self.interval is None else seconds(self.interval)
        if self.max_interval is not None and self.type == "constant":
            yield "maxInterval", "'maxInterval' needs a 'type' of linear, exponential or random"
        elif self.max_interval is not None and seconds(self.max_interval) < first:
            yield "maxInterval", f"'maxInterval' is shorter than the first 'interval' of {first:g} s"
        if self.max_duration is not None and seconds(self.max_duration) <= first:
            yield "maxDuration", f"'maxDuration' must exceed the 'interval' of {first:g} s"

    def _random_objections(self) -> Iterator[Objection]:
        if self.interval is not None:
            yield "interval", "a random retry takes 'minInterval' and 'maxInterval', not 'interval'"
        if self.min_interval is None or self.max_interval is None:
            yield "type", "a random retry needs 'minInterval' and 'maxInterval'"
        elif seconds(self.min_interval) > seconds(self.max_interval):
            yield "minInterval", "'minInterval' is longer than 'maxInterval'"
        elif self.max_duration is not None and seconds(self.max_duration) <= seconds(self.max_interval):
            yield "maxDuration", "'maxDuration' must exceed 'maxInterval'"


RetrySetting = Annotated[
    bool | Retry | Sequence[Retry] | None,
    Mark.VERBATIM,
    "A strategy, a list of them, or `true`. On a block or a flow, the default for the actions inside.",
]

"""Triggers: what starts a flow, besides a person."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

from stanchion.flow.conditions import Condition, States
from stanchion.flow.fields import Duration, Labels, Mark, Model, Objection, Range
from stanchion.flow.inputs import Described, Name
from stanchion.flow.retry import Codes

Names = Annotated[Sequence[str], Mark.VERBATIM]

_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Trigger(Model, kw_only=True):
    """Keys of every trigger."""

    id: Name
    description: Described = None
    disabled: Annotated[bool, Mark.VERBATIM] = False
    conditions: Annotated[Sequence[Condition], Mark.FIXED, "All must hold."] = ()
    inputs: Annotated[Mapping[str, Any] | None, Mark.TYPED, "Given to the execution."] = None
    labels: Annotated[Labels, "Given to the execution."] = None

    is_family: ClassVar[bool] = True
    unsupported: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("retry", "errorMapper", "onError", "allowFailure", "timeout"),
        "a trigger has no retry, mapper or error path; put it on the flow's tasks",
    )


class Schedule(Trigger, kw_only=True):
    """Starts the flow at the times that `cron` names, while a server runs. Gives `trigger.date`, `next` and
    `previous`."""

    cron: Annotated[str, Mark.VERBATIM, "Five fields, or a nickname such as `@daily`."]
    with_seconds: Annotated[bool, Mark.VERBATIM, "`cron` has a sixth field, first, for seconds."] = False
    timezone: Annotated[str | None, Mark.VERBATIM, "An IANA name; by default the server's."] = None
    late_maximum_delay: Annotated[Duration | None, Mark.VERBATIM, "Drop occurrences later than this."] = None
    recover_missed_schedules: Annotated[
        Literal["ALL", "LAST", "NONE"], Mark.VERBATIM, "Which occurrences to make up after downtime."
    ] = "ALL"
    allow_concurrent: Annotated[bool, Mark.VERBATIM, "Start one while the last is under way."] = False
    stop_after: Annotated[States, "Stop once an execution ends in one of these states."] = ()

    @property
    def cron_fields(self) -> str:
        return _NICKNAMES.get(self.cron.strip().lower(), self.cron)

    def objections(self) -> Iterator[Objection]:
        from zoneinfo import ZoneInfo

        from cronsim import CronSim, CronSimError

        fields = 6 if self.with_seconds and self.cron_fields == self.cron else 5
        try:
            if len(self.cron_fields.split()) != fields:
                raise CronSimError(f"it needs {fields} fields")
            CronSim(self.cron_fields, datetime(2000, 1, 1, tzinfo=UTC))
        except CronSimError as error:
            yield "cron", f"'{self.cron}' is not a cron expression: {error}"
        try:
            ZoneInfo(self.timezone or "UTC")
        except (KeyError, ValueError, OSError):
            yield "timezone", f"'{self.timezone}' is not a time zone such as Europe/Paris"


class Webhook(Trigger, kw_only=True):
    """Starts the flow when a server gets a request at its URL. Gives `trigger.body`, `headers` and
    `parameters`."""

    key: Annotated[str, Range(1), Mark.SECRET, "The last part of the URL; treat it as a password."]
    wait: Annotated[bool, Mark.VERBATIM, "Answer when the execution has ended."] = False
    return_outputs: Annotated[bool, Mark.VERBATIM, "With `wait`: answer with the flow's outputs."] = False


class Upstream(Model, kw_only=True):
    """Executions that a Flow trigger waits for."""

    namespace: str
    flow_id: str | None = None
    states: States = ()
    labels: Labels = None


class Filter(Model, kw_only=True):
    """One test of an execution."""

    field: Annotated[Literal["FLOW_ID", "NAMESPACE", "STATE", "EXPRESSION"], Mark.VERBATIM]
    type: Annotated[
        Literal[
            "EQUAL_TO", "NOT_EQUAL_TO", "IN", "NOT_IN", "IS_TRUE", "IS_FALSE", "IS_NULL", "IS_NOT_NULL",
            "STARTS_WITH", "ENDS_WITH", "REGEX", "CONTAINS",
        ],
        Mark.VERBATIM,
    ]  # fmt: skip
    value: str = ""
    values: Names = ()


class FilterGroup(Model, kw_only=True):
    """Executions that a Flow trigger waits for, described by tests."""

    id: Name
    operand: Annotated[Literal["AND", "OR"], Mark.VERBATIM] = "AND"
    filters: Annotated[Sequence[Filter], Mark.FIXED, Range(1)]


class TimeWindow(Model, kw_only=True):
    """The time within which all preconditions must be met. Times of day are in UTC."""

    type: Literal["DURATION_WINDOW", "SLIDING_WINDOW", "DAILY_TIME_WINDOW", "DAILY_TIME_DEADLINE"] = (
        "DURATION_WINDOW"
    )
    window: Duration = 86_400
    window_advance: Duration = 0
    start_time: str = "00:00:00"
    end_time: str = "23:59:59.999"

    spellings: ClassVar[Mapping[str, str]] = {"deadline": "endTime"}


class Preconditions(Model, kw_only=True):
    """Several executions that must all have happened."""

    id: Name
    flows: Annotated[Sequence[Upstream], Mark.VERBATIM] = ()
    where: Annotated[Sequence[FilterGroup], Mark.FIXED] = ()
    time_window: Annotated[TimeWindow | None, Mark.VERBATIM] = None
    reset_on_success: Annotated[bool, Mark.VERBATIM, "Once met, they must all be met anew."] = True


class FlowTrigger(Trigger, kw_only=True):
    """Starts the flow when an execution of another flow enters one of `states`. Gives
    `trigger.executionId`, `state`, `namespace`, `flowId`, `flowRevision`, `executionLabels` and `outputs`."""

    states: States = ("SUCCESS", "WARNING", "FAILED", "KILLED", "CANCELLED", "RETRIED", "PAUSED")
    preconditions: Annotated[Preconditions | None, Mark.FIXED] = None


class ErrorTrigger(Trigger, kw_only=True):
    """Starts the flow once for each execution that ends FAILED, except those that an error trigger started.
    Gives `trigger.executionId`, `namespace`, `flowId`, `url` and `error`."""

    namespaces: Annotated[Names, "Only these, and those below them."] = ()
    flows: Annotated[Names, "Only these: `id` or `namespace.id`."] = ()
    codes: Codes = ("*",)

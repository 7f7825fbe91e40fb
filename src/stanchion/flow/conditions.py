"""Conditions of triggers and listeners."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Annotated, ClassVar, Literal, get_args

import msgspec

from stanchion.expressions import Scope, compile_template
from stanchion.flow.fields import Labels, Mark, Model, Objection, Range, is_template, label_map
from stanchion.flow.inputs import as_moment

StateName = Literal[
    "CREATED", "QUEUED", "RUNNING", "PAUSED", "RETRYING", "RESTARTED", "KILLING",
    "SUCCESS", "WARNING", "FAILED", "KILLED", "CANCELLED", "RETRIED", "SKIPPED",
]  # fmt: skip
States = Annotated[Sequence[StateName], Mark.VERBATIM]
Weekday = Literal["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]
Verbatim = Annotated[str, Mark.VERBATIM]


@dataclass(frozen=True)
class Occasion:
    """What conditions are tested against. A schedule or a webhook has no execution to describe."""

    moment: datetime
    scope: Scope
    namespace: str = ""
    flow_id: str = ""
    state: str = ""
    labels: Mapping[str, str] | None = None


class Condition(Model, kw_only=True):
    is_family: ClassVar[bool] = True

    def holds(self, occasion: Occasion) -> bool:
        raise NotImplementedError


def all_hold(conditions: Sequence[Condition], occasion: Occasion) -> bool:
    return all(condition.holds(occasion) for condition in conditions)


class ExecutionCondition(Condition, kw_only=True):
    """It tests an execution, so a schedule or a webhook cannot have it."""


class ExecutionStatus(ExecutionCondition, kw_only=True):
    """The execution is in one of the states `in`, and in none of `notIn`."""

    in_: States = msgspec.field(default=(), name="in")
    not_in: States = ()

    def holds(self, occasion: Occasion) -> bool:
        return (not self.in_ or occasion.state in self.in_) and occasion.state not in self.not_in


class ExecutionNamespace(ExecutionCondition, kw_only=True):
    """The execution's namespace is this one, or begins or ends with it."""

    namespace: Verbatim
    comparison: Annotated[Literal["EQUALS", "PREFIX", "SUFFIX"], Mark.VERBATIM] = "EQUALS"
    prefix: Annotated[bool, Mark.VERBATIM, "The same as `comparison: PREFIX`."] = False

    def holds(self, occasion: Occasion) -> bool:
        if self.prefix or self.comparison == "PREFIX":
            return occasion.namespace.startswith(self.namespace)
        if self.comparison == "SUFFIX":
            return occasion.namespace.endswith(self.namespace)
        return occasion.namespace == self.namespace


class ExecutionFlow(ExecutionCondition, kw_only=True):
    """The execution is of this flow."""

    namespace: Verbatim = "default"
    flow_id: Verbatim

    def holds(self, occasion: Occasion) -> bool:
        return (occasion.namespace, occasion.flow_id) == (self.namespace, self.flow_id)


class ExecutionLabels(ExecutionCondition, kw_only=True):
    """The execution has all of these labels."""

    labels: Annotated[Labels, Mark.VERBATIM]

    def holds(self, occasion: Occasion) -> bool:
        return label_map(self.labels).items() <= (occasion.labels or {}).items()


class Expression(Condition, kw_only=True):
    """The expression is true."""

    expression: str

    def holds(self, occasion: Occasion) -> bool:
        return compile_template(self.expression).holds(occasion.scope)


class Not(Condition, kw_only=True):
    """None of the conditions holds."""

    conditions: Annotated[Sequence[Condition], Mark.FIXED, Range(1)]

    def holds(self, occasion: Occasion) -> bool:
        return not any(condition.holds(occasion) for condition in self.conditions)


class Or(Not, kw_only=True):
    """At least one of the conditions holds."""

    def holds(self, occasion: Occasion) -> bool:
        return not super().holds(occasion)


def flatten(conditions: Sequence[Condition]) -> Iterator[Condition]:
    """The conditions that test something themselves, from within `Not` and `Or` too."""
    for condition in conditions:
        yield from flatten(condition.conditions) if isinstance(condition, Not) else [condition]


class DateCondition(Condition, kw_only=True):
    date: Annotated[str | None, "The date to test; by default, that of the occurrence."] = None

    def holds(self, occasion: Occasion) -> bool:
        if self.date is None:
            return self.holds_at(occasion.moment)
        return self.holds_at(as_moment(compile_template(self.date).render(occasion.scope)))

    def holds_at(self, moment: datetime) -> bool:
        raise NotImplementedError

    def objections(self) -> Iterator[Objection]:
        try:
            self.holds_at(
                as_moment("2000-01-01" if self.date is None or is_template(self.date) else self.date)
            )
        except ValueError as error:
            yield "", f"{type(self).__name__}: {error}"


class Weekend(DateCondition, kw_only=True):
    """It is Saturday or Sunday."""

    def holds_at(self, moment: datetime) -> bool:
        return moment.weekday() >= 5


class DayWeek(DateCondition, kw_only=True):
    """It is this day of the week."""

    day_of_week: Annotated[Weekday, Mark.VERBATIM]

    def holds_at(self, moment: datetime) -> bool:
        return get_args(Weekday).index(self.day_of_week) == moment.weekday()


class DayWeekInMonth(DayWeek, kw_only=True):
    """It is, say, the first Monday of the month."""

    day_in_month: Annotated[Literal["FIRST", "SECOND", "THIRD", "FOURTH", "LAST"], Mark.VERBATIM]

    def holds_at(self, moment: datetime) -> bool:
        if self.day_in_month == "LAST":
            in_week = (moment + timedelta(days=7)).month != moment.month
        else:
            in_week = (moment.day - 1) // 7 == ("FIRST", "SECOND", "THIRD", "FOURTH").index(self.day_in_month)
        return in_week and super().holds_at(moment)


class DateTimeBetween(DateCondition, kw_only=True):
    """It is after one date and before another."""

    after: Verbatim | None = None
    before: Verbatim | None = None

    def holds_at(self, moment: datetime) -> bool:
        late_enough = self.after is None or moment > as_moment(self.after)
        early_enough = self.before is None or moment < as_moment(self.before)
        return late_enough and early_enough


class TimeBetween(DateTimeBetween, kw_only=True):
    """It is after one time of day and before another, which may be past midnight."""

    def holds_at(self, moment: datetime) -> bool:
        after, before = (time.fromisoformat(bound) if bound else None for bound in (self.after, self.before))
        zone = next((bound.tzinfo for bound in (after, before) if bound and bound.tzinfo), moment.tzinfo)
        local = moment.astimezone(zone)
        start, end = (
            datetime.combine(local.date(), bound, bound.tzinfo or zone) if bound else None
            for bound in (after, before)
        )
        if start and end and start > end:
            return local > start or local < end
        return (start is None or local > start) and (end is None or local < end)

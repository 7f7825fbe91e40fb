"""Incidents, what mending one would do and did, and dependencies."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from stanchion.cli.output import Line, Span
from stanchion.cli.views import advice, words
from stanchion.runtime.dependencies import DependencyStatus
from stanchion.runtime.incidents import Incident, IncidentPreview, Progress, Remedy

_BARS = "·▁▂▃▄▅▆▇█"
_MOST_LISTED = 10
_BREAKER_COLOURS = {"CLOSED": "green", "OPEN": "red", "TRIPPED": "red"}


def _trend(counts: Sequence[int]) -> str:
    return "".join(_BARS[math.ceil(count / max(*counts, 1) * (len(_BARS) - 1))] for count in counts)


def _incident(each: Incident) -> Iterator[Line]:
    place = " ".join(filter(None, (f"{each.namespace}.{each.flow_id}", each.task_id)))
    yield [(each.id, "bold"), f"  {place}: ", (f"{each.code}: ", "red"), each.message]
    held = f", {each.held:,} held" if each.held else ""
    seen = f"first {words.date_and_time(each.first_seen)}, last {words.date_and_time(each.last_seen)}"
    yield [
        f"  {words.counted(each.count, 'execution')}{held}  ",
        (f"{seen}  24 h ", "dim"),
        _trend(each.trend),
    ]


def incidents(found: Sequence[Incident]) -> Iterator[Line]:
    if not found:
        yield ["No execution is failed or held."]
        return
    for each in found:
        yield from _incident(each)
    yield []
    yield from advice.offer(
        "See the first one's newest execution", advice.command("show", found[0].example_id)
    )
    yield from advice.offer(
        "Restart it, after a preview", advice.command("incidents", "restart", found[0].id)
    )


def preview(plan: IncidentPreview, remedy: Remedy) -> Iterator[Line]:
    yield from _incident(plan.incident)
    yield []
    yield [(f"Ready to {remedy.action}: {len(plan.ready):,}", "bold")]
    again = Counter(name for each in plan.ready for name in each.again)
    for name, count in again.most_common():
        yield [f"  {name} would run again in {count:,}"]
    if plan.unknown:
        fate = "included" if remedy.include_unknown else "left alone without --include-unknown"
        yield [(f"Unknown outcome: {len(plan.unknown):,}, {fate}", "bold yellow")]
        yield from _causes(
            {each.execution_id: f"{', '.join(each.unknown)} may have happened" for each in plan.unknown}
        )
    if plan.refused:
        yield [(f"Refused: {len(plan.refused):,}", "bold red")]
        yield from _causes({each.execution_id: each.refusal or "" for each in plan.refused})


def _causes(by_id: Mapping[str, str]) -> Iterator[Line]:
    for execution_id, cause in list(by_id.items())[:_MOST_LISTED]:
        yield from words.paragraph([f"  {execution_id}  "], cause)
    if len(by_id) > _MOST_LISTED:
        yield [(f"  … {len(by_id) - _MOST_LISTED:,} more; --json lists them", "dim")]


def progress(step: Progress) -> Line:
    return [
        f"{step.done:,} of {step.total:,}",
        "; waiting until they are at rest" * (step.done == step.total),
    ]


def outcome(states: Counter[str], refused: Mapping[str, str], is_whole: bool) -> Iterator[Line]:
    yield [(f"{count:,} {state}  ", f"bold {words.colour(state)}") for state, count in states.most_common()]
    if refused:
        yield [(f"Left as they were: {len(refused):,}", "bold red")]
        yield from _causes(refused)
    if not is_whole:
        yield from advice.offer("See what is left", advice.command("incidents"))


def _condition(each: DependencyStatus) -> str:
    parts = (
        each.tripped_by and f"tripped by {each.tripped_by}",
        each.failures and f"{words.counted(each.failures, 'failure')} in a row, the last {each.last_code}",
        each.probe_at and f"next probe from {words.time_of_day(each.probe_at)}",
        each.held_until and f"Retry-After until {words.time_of_day(each.held_until)}",
    )
    return "; ".join(str(part) for part in parts if part)


def dependencies(found: Sequence[DependencyStatus]) -> Iterator[Line]:
    def cells(each: DependencyStatus) -> list[Span]:
        state = (each.state, _BREAKER_COLOURS.get(each.state, "yellow"))
        return [each.namespace, each.name, state, str(each.calls_under_way), _condition(each)]

    if not found:
        yield ["No stored flow declares a dependency."]
        return
    yield from words.table(["NAMESPACE", "NAME", "BREAKER", "CALLS", "WHY"], list(map(cells, found)))
    for each in found:
        if each.state in ("OPEN", "TRIPPED"):
            reset = advice.command("dependencies", "reset", each.name, "--namespace", each.namespace)
            yield from advice.offer(f"Let calls to {each.name} through now", reset)

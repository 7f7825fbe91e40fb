"""Policies, time lines, the drill's matrix and test results, for people."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import get_args

from stanchion.cli.output import Line, Span
from stanchion.cli.views import words
from stanchion.durations import as_words
from stanchion.rehearsal.cases import Result
from stanchion.rehearsal.coverage import Coverage
from stanchion.rehearsal.drilling import Drill, Trial
from stanchion.rehearsal.faults import Kind
from stanchion.rehearsal.policies import TaskPolicy
from stanchion.rehearsal.result import Note
from stanchion.rehearsal.timeline import Event

_FIRST_EVENTS, _LAST_EVENTS = 60, 40
_CAUSES_SHOWN = 3
_PARTS = {"link": "error links", "strategy": "retry strategies", "handler": "handlers"}


def policies(tasks: Iterable[TaskPolicy]) -> Iterator[Line]:
    for task in tasks:
        margin = "  " * task.depth
        yield [margin, (task.task_id, "bold"), (f"  {task.type}", "dim")]
        for sentence in task.sentences:
            yield [margin, "  ", sentence]
        if task.worst_calls is not None:
            if task.worst_seconds is not None:
                length = f" in {as_words(task.worst_seconds)}" if task.worst_seconds else ""
            else:
                waiting = (
                    f", {as_words(task.worst_waiting_seconds)} of waiting"
                    if task.worst_waiting_seconds
                    else ""
                )
                length = f"{waiting}, and no timeout"
            yield [margin, (f"  At worst: {words.counted(task.worst_calls, 'call')}{length}.", "cyan")]


def timeline(events: Sequence[Event], flow_id: str, margin: str = "") -> Iterator[Line]:
    hidden = range(_FIRST_EVENTS, len(events) - _LAST_EVENTS)
    for index, event in enumerate(events):
        if index not in hidden:
            name = "/".join(filter(None, (event.flow_id * (event.flow_id != flow_id), event.task_id)))
            subject = f"{name}{words.item_of(event.values)} " if event.task_id else f"{name}: " * bool(name)
            moment = f"+{as_words(event.at)}" if event.at else "0s"
            yield [
                margin,
                (moment.rjust(9) + "  ", "dim"),
                words.mark(event.state),
                " ",
                (subject, "bold"),
                event.text,
            ]
        elif index == hidden[0]:
            yield [margin, (f"{'…':>9}  {words.counted(len(hidden), 'event')} more", "dim")]


def notes(found: Sequence[Note], margin: str = "") -> Iterator[Line]:
    for note in found:
        yield [margin, ("? ", "yellow"), (note.task_id or "The flow", "bold"), " ", note.message]
    if any("not known: the outputs" in note.message for note in found):
        yield [margin, ("  Give a task an 'example' of its outputs, and the rehearsal uses that.", "dim")]


def _cell(trials: Sequence[Trial], with_codes: bool) -> Span:
    def outcome(trial: Trial) -> str:
        state = "handled" if trial.state == "SUCCESS" and trial.task_state == "FAILED" else trial.state
        return (
            f"{trial.code}: " * with_codes
            + state
            + f" x{trial.calls}" * (trial.calls > 1)
            + "!" * bool(trial.findings)
        )

    text = (", " if with_codes else " / ").join(dict.fromkeys(map(outcome, trials))) or "-"
    return text, "red" if any(trial.findings for trial in trials) else ""


def drill(report: Drill) -> Iterator[Line]:
    yield [
        (f"{report.namespace}.{report.flow_id}", "bold"),
        f": {words.counted(len(report.trials), 'failure')} tried",
    ]
    kinds, rows = get_args(Kind), []
    for task, grouped in groupby(report.trials, lambda trial: trial.task_id):
        trials = list(grouped)
        rows.append(
            [
                task,
                *(_cell([each for each in trials if each.kind == kind], kind == "named") for kind in kinds),
            ]
        )
    if rows:
        yield []
        yield from words.table(["task", *kinds[:-1], "other codes"], rows)
    yield []
    for finding in report.findings:
        subject = finding.task_id or "the flow"
        if finding.accepted:
            yield [(f"- {finding.kind} {subject}: accepted: {finding.accepted}", "dim")]
            continue
        yield [(f"✗ {finding.kind} ", "red"), (subject, "bold"), f": {finding.message}"]
        if causes := finding.causes:
            more = f" and {len(causes) - _CAUSES_SHOWN} more" * (len(causes) > _CAUSES_SHOWN)
            yield [(f"    with {', '.join(causes[:_CAUSES_SHOWN])}{more}", "dim")]
    yield from notes(report.notes)
    count = sum(not finding.accepted for finding in report.findings)
    yield (
        [("✓ ", "green"), "The drill is clean."]
        if report.clean
        else [(words.counted(count, "finding"), "red")]
    )


def results(of_one_file: Sequence[Result], flow_id: str) -> Iterator[Line]:
    yield [(str(of_one_file[0].path), "bold")]
    for result in of_one_file:
        yield ["  ", words.mark("FAILED" if result.differences else "SUCCESS"), " ", result.name]
        for difference in result.differences:
            yield ["      ", (difference, "red")]
        yield from timeline(result.timeline, flow_id, "    ")
        yield from notes(result.notes, "      ")


def coverage(covered: Coverage) -> Iterator[Line]:
    missed, flow = covered.missed(), covered.plan.flow
    shares = [
        f"{total - sum(part.kind == kind for part in missed)} of {total} {plural}"
        for kind, plural in _PARTS.items()
        if (total := sum(part.kind == kind for part in covered.parts.values()))
    ]
    if shares:
        yield [(f"{flow.namespace}.{flow.id}", "bold"), f" has used {', '.join(shares)}"]
    for part in missed:
        yield [
            ("  not used: ", "yellow"),
            f"the {part.name} of {repr(part.node.id) if part.node.id else 'the flow'}",
        ]

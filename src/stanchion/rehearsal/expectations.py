"""What a test expects of a rehearsal, and how the two differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from stanchion.durations import as_words, seconds
from stanchion.flow.fields import Duration, Model, Natural, Objection
from stanchion.rehearsal.result import Rehearsal
from stanchion.runtime.results import describe_run

NOT_RUN = "NOT_RUN"


class ExpectedTask(Model, kw_only=True):
    #: Of its last task run, like `error`, `outputs` and `undo`.
    state: str | None = None
    error: str | None = None
    outputs: Mapping[str, Any] | None = None
    undo: str | None = None
    #: Of all its task runs together.
    attempts: Natural | None = None
    #: Its keys as its last attempt rendered them.
    sent: Mapping[str, Any] | None = None


class Expected(Model, kw_only=True):
    state: str | None = None
    error: str | None = None
    outputs: Mapping[str, Any] | None = None
    elapsed: Duration | None = None
    tasks: Mapping[str, str | ExpectedTask] | None = None
    #: Each is a part of some log line, comment or to-do.
    logs: Sequence[str] = ()

    def objections(self) -> Iterator[Objection]:
        if self == Expected():
            yield "", "'expect' must expect something"


def _shown(value: Any) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= 200 else text[:199] + "…"


def _compare(path: str, expected: Any, actual: Any) -> Iterator[str]:
    """A mapping may have further keys."""
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key, value in expected.items():
            if key in actual:
                yield from _compare(f"{path}.{key}", value, actual[key])
            else:
                yield f"{path}.{key}: expected {_shown(value)}, but the keys are {_shown(list(actual))}"
    elif isinstance(expected, list | tuple) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _compare(f"{path}[{index}]", *pair)
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        yield f"{path}: expected {_shown(expected)}, got {_shown(actual)}"


def _given(model: Model, actual: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key in actual if (value := getattr(model, key)) is not None}


def _task(rehearsal: Rehearsal, name: str) -> dict[str, Any]:
    node = rehearsal.cast.node(name)
    runs = [(execution, run) for execution, run in rehearsal.runs() if run.node is node]
    last, calls = describe_run(*runs[-1]) if runs else None, rehearsal.calls(name)
    return {
        "state": last.state if last else NOT_RUN,
        "error": last and last.error and last.error.code,
        "outputs": last and last.outputs,
        "undo": last and last.undo,
        "attempts": sum(len(run.attempts) for _, run in runs),
        "sent": calls[-1] if calls else None,
    }


def differences(expected: Expected, rehearsal: Rehearsal) -> Iterator[str]:
    execution = rehearsal.execution
    actual = {
        "state": execution.state,
        "error": execution.error and execution.error.code,
        "outputs": execution.outputs,
    }
    for key, value in _given(expected, actual).items():
        yield from _compare(key, value, actual[key])
    if (
        expected.elapsed is not None
        and abs((length := seconds(expected.elapsed)) - rehearsal.elapsed_seconds) > 0.001
    ):
        took = rehearsal.elapsed_seconds
        yield f"elapsed: expected {as_words(length)} ({length:g} s), got {as_words(took)} ({took:g} s)"
    for name, wanted in (expected.tasks or {}).items():
        task = _task(rehearsal, name)
        for key, value in _given(
            ExpectedTask(state=wanted) if isinstance(wanted, str) else wanted, task
        ).items():
            yield from _compare(f"tasks.{name}.{key}", value, task[key])
    lines = [
        text
        for each in rehearsal.executions.values()
        for text in (*(line.message for line in each.logs), *(entry.text or "" for entry in each.activity))
    ]
    for part in expected.logs:
        if not any(part in line for line in lines):
            yield f"logs: no line holds {_shown(part)}; the last are {_shown(lines[-3:])}"

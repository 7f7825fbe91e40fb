"""What blocks, loops and waits decide."""

from typing import Any

from stanchion.core.facts.base import Cited, Fact, Outputs
from stanchion.core.state import (
    GOOD,
    PAUSED,
    RUNNING,
    Execution,
    Outcome,
    Signal,
    Wait,
)


class Progressed(Fact, tag=12):
    """A block made a decision of its own."""

    run: int
    choice: Any
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.choice, run.outputs = self.choice, self.outputs
        if run.state == PAUSED:
            execution.move(run, RUNNING)


class Listed(Fact, tag=13):
    """A loop's values, and their keys if they came from a map."""

    run: int
    items: list[Any]
    keys: list[str] | None = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.items, run.choice, run.positions = self.items, self.keys, None


class ItemEnded(Fact, tag=14):
    run: int
    item: int
    state: str = "SUCCESS"
    error: Cited = None
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        frame = run.item(self.item)
        execution.endings = frame.order = execution.endings + 1
        outcome = Outcome(self.state, execution.cited(self.error), self.outputs)
        frame.outcome = GOOD if outcome == GOOD else outcome  # one object for a million items
        run.spent = run.began = None  # each pass of a While has its own retries


class Routed(Fact, tag=15):
    """The conditional edges that one of a Graph's tasks took."""

    run: int
    task: str
    targets: list[str]

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.taken = run.taken or {}
        run.taken[self.task] = self.targets


class Paused(Fact, tag=16):
    """Without `wait`, a Subflow follows its child into or out of a pause."""

    run: int
    wait: Wait | None = None
    paused: bool = True

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.wait = self.wait
        execution.move(run, PAUSED if self.paused else RUNNING)


class Signalled(Fact, tag=17):
    at: float
    name: str
    data: Any = None

    def apply(self, execution: Execution) -> None:
        execution.signals.setdefault(self.name, []).append(Signal(self.at, self.data))


class SignalTaken(Fact, tag=18):
    name: str

    def apply(self, execution: Execution) -> None:
        del execution.signals[self.name][0]

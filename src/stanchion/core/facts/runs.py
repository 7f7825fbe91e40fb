"""The life of a task run."""

from stanchion.core.errors import Error
from stanchion.core.facts.base import Cited, Fact, Outputs
from stanchion.core.state import (
    FAILED,
    PAUSED,
    RETRYING,
    RUNNING,
    SKIPPED,
    SUCCESS,
    Execution,
    Halt,
    Phase,
    Run,
)


class Opened(Fact, tag=1):
    """A task run comes into being, with the next number."""

    at: float
    task: str
    parent: int
    item: int | None = None

    def apply(self, execution: Execution) -> None:
        node, parent, runs = execution.plan.nodes[self.task], execution.runs[self.parent], execution.runs
        frame = parent.frame
        if self.item is not None:
            frame = parent.item(self.item)
            parent.began = parent.began or self.at  # a While's `maxDuration` counts from here
        frame.runs[self.task] = run = Run(len(runs), node, parent, frame, self.at)
        runs.append(run)
        if not node.is_gated:
            _enter(execution, run)


def _enter(execution: Execution, run: Run) -> None:
    run.phase = Phase.WORKING
    if run.node.action is None:
        execution.move(run, RUNNING)


class Entered(Fact, tag=2):
    """`runIf` held, or the execution got its turn."""

    at: float
    run: int
    timeout: float | None = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        _enter(execution, run)
        if self.run == 0:
            run.began = self.at
        if self.timeout is not None:
            run.timeout, run.deadline = self.timeout, self.at + self.timeout


class Concluded(Fact, tag=9):
    run: int
    state: str
    error: Cited = None
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.phase, run.outcome, run.error = Phase.CONCLUDED, self.state, execution.cited(self.error)
        if self.outputs is not None:
            run.outputs = self.outputs
        if run.state in (PAUSED, RETRYING):
            execution.move(run, RUNNING if run.node.has_handlers else self.state)


class Linked(Fact, tag=10):
    run: int
    link: int

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        assert run.error
        run.phase, run.link = Phase.LINKED, self.link
        run.outputs = {**(run.outputs or {}), **run.error.as_outputs()}
        execution.move(run, FAILED)


class Settled(Fact, tag=11):
    at: float
    run: int
    state: str = "SUCCESS"
    result: str = "SUCCESS"
    leaving: Cited = None
    #: Added to those that it has.
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        execution.settle(run, self.at, self.state, self.result)
        if self.leaving is not None:
            run.leaving = execution.cited(self.leaving)
            run.error = run.error or run.leaving
        if self.outputs:
            run.outputs = {**(run.outputs or {}), **self.outputs}


class Passed(Fact, tag=44):
    """Short for the commonest `Settled`: a plain success."""

    at: float
    run: int

    def apply(self, execution: Execution) -> None:
        execution.settle(execution.runs[self.run], self.at, SUCCESS, SUCCESS)


class Expired(Fact, tag=19):
    """A block's or a wait's own timeout has passed."""

    run: int
    error: Error

    def apply(self, execution: Execution) -> None:
        execution.runs[self.run].expired = self.error


class Halted(Fact, tag=20):
    run: int
    halt: Halt

    def apply(self, execution: Execution) -> None:
        execution.runs[self.run].halt = self.halt


class Held(Fact, tag=39):
    at: float
    run: int

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.held, execution.held[run] = True, self.at
        execution.move(run, FAILED)
        execution.move(run, PAUSED)


class Released(Fact, tag=40):
    """A held failure goes on its way, or is skipped."""

    run: int
    skipped: bool = False
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.held = False
        del execution.held[run]
        if self.skipped:
            run.outcome, run.outputs = SKIPPED, self.outputs
        execution.move(run, SKIPPED if self.skipped else FAILED)


class Undone(Fact, tag=42):
    """How a task run's undo ended. A restart takes that back, with no state."""

    run: int
    state: str | None = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.undone = self.state
        execution.upheavals += 1
        (execution.failed_undos.add if self.state == FAILED else execution.failed_undos.discard)(run)
        if self.state == SUCCESS:
            execution.undos[run.name] = execution.undos.get(run.name, 0) + 1
            run.checkpoint = None

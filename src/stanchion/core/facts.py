"""Everything that can happen to an execution. This is the stored format: fields are kept by position, so a
new one goes last, with a default, and a tag is never reused.

Applying a fact decides nothing, so a later version reads the same past.
"""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from stanchion.core.errors import INTERRUPTED, Error
from stanchion.core.plan import Force, Plan
from stanchion.core.retries import Decision
from stanchion.core.state import (
    FAILED,
    PAUSED,
    RESTARTED,
    RETRYING,
    RUNNING,
    SKIPPED,
    SUCCESS,
    Activity,
    Attempt,
    Execution,
    FlowRef,
    Halt,
    Lineage,
    LogLine,
    Origin,
    Outcome,
    Phase,
    Run,
    Signal,
    Verification,
    Wait,
)

Outputs = dict[str, Any] | None
Cited = Error | int | None
#: Counts the reruns after a crash, which spend no retry.
CRASHES = "crash"


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    def apply(self, execution: Execution) -> None:
        raise NotImplementedError


class Created(Fact, tag=0):
    origin: Origin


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


class AttemptStarted(Fact, tag=3):
    at: float
    run: int
    timeout: float | None = None
    inputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        deadline = None if self.timeout is None else self.at + self.timeout
        run.attempt = attempt = Attempt(len(run.attempts) + 1, self.at, deadline, inputs=self.inputs)
        run.attempts.append(attempt)
        if run.node.action:
            run.timeout, run.outputs = self.timeout, None
        if run.began is None:
            run.began = self.at
        run.error = None
        execution.cost += run.node.cost
        execution.move(run, RUNNING)


def _attempt(execution: Execution, number: int) -> tuple[Run, Attempt]:
    run = execution.runs[number]
    assert run.attempt
    if run.attempt.child:  # whatever happens to it next, the wait is over
        execution.awaited_children.discard(run.attempt.child)
    return run, run.attempt


class Suspended(Fact, tag=4):
    run: int
    wake_at: float | None = None
    child: str | None = None

    def apply(self, execution: Execution) -> None:
        _, attempt = _attempt(execution, self.run)
        attempt.wake_at, attempt.child = self.wake_at, self.child
        if self.child:
            execution.awaited_children.add(self.child)


class Returned(Fact, tag=5):
    """The work is done, and its output mapper is next."""

    run: int
    state: str
    outputs: Outputs

    def apply(self, execution: Execution) -> None:
        _attempt(execution, self.run)[1].returned = Outcome(self.state, None, self.outputs)


class AttemptEnded(Fact, tag=6):
    """In any way but failure. This concludes the task run too."""

    at: float
    run: int
    outputs: Outputs = None
    state: str = "SUCCESS"

    def apply(self, execution: Execution) -> None:
        run, attempt = _attempt(execution, self.run)
        attempt.ended_at, attempt.state, attempt.returned = self.at, self.state, None
        run.phase, run.outcome, run.outputs = Phase.CONCLUDED, self.state, self.outputs


class AttemptFailed(Fact, tag=7):
    at: float
    run: int
    error: Error
    final: str | None = None
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run, attempt = _attempt(execution, self.run)
        attempt.ended_at, attempt.state, attempt.returned = self.at, FAILED, None
        attempt.error = run.error = self.error
        attempt.final, run.outputs = self.final, self.outputs
        execution.move(run, FAILED)


class Decided(Fact, tag=8):
    """What follows a failed attempt. It stands for the attempt's line in the log as well."""

    run: int
    decision: Decision
    reason: str
    retry_at: float | None = None
    strategy: str | None = None
    mapped: Error | None = None

    def apply(self, execution: Execution) -> None:
        run, attempt = _attempt(execution, self.run)
        attempt.decision, attempt.reason, attempt.retry_at = self.decision, self.reason, self.retry_at
        if self.mapped:
            attempt.raw_error, attempt.error, run.error = attempt.error, self.mapped, self.mapped
        assert attempt.error and attempt.ended_at is not None
        harmless = self.strategy == CRASHES or self.decision == "verified"
        execution.interrupted |= attempt.error.code == INTERRUPTED and not harmless
        if run.node.lowest_level < 4 or not harmless:
            level = "WARN" if harmless else "ERROR"
            execution.log(LogLine(attempt.ended_at, run, attempt.number, level, attempt.error.message))
        if self.strategy is not None:
            run.spent = spent = run.spent or {}
            spent[self.strategy] = spent.get(self.strategy, 0) + 1
            execution.move(run, RETRYING)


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
        execution.endings = run.order = execution.endings + 1
        run.phase, run.ended_at, run.result = Phase.SETTLED, self.at, self.result
        if self.leaving is not None:
            run.leaving = execution.cited(self.leaving)
            run.error = run.error or run.leaving
        if self.outputs:
            run.outputs = {**(run.outputs or {}), **self.outputs}
        execution.move(run, self.state)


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
        frame.outcome = Outcome(self.state, execution.cited(self.error), self.outputs)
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


class Logged(Fact, tag=21):
    at: float
    run: int
    attempt: int | None
    level: str
    message: str

    def apply(self, execution: Execution) -> None:
        execution.log(LogLine(self.at, execution.runs[self.run], self.attempt, self.level, self.message))


class Concealed(Fact, tag=22):
    secrets: list[str]

    def apply(self, execution: Execution) -> None:
        for secret in self.secrets:
            execution.secrets.add(secret)


class VariablesChanged(Fact, tag=23):
    run: int
    values: dict[str, Any]
    removed: list[str] = []

    def apply(self, execution: Execution) -> None:
        execution.variable_changes.append((execution.runs[self.run], self.values, self.removed))
        execution.changed_variables.update(self.values)
        execution.variables.update(self.values)
        for name in self.removed:
            execution.variables.pop(name, None)


class Labelled(Fact, tag=24):
    labels: dict[str, str]

    def apply(self, execution: Execution) -> None:
        execution.labels.update(self.labels)


class Noted(Fact, tag=25):
    activity: Activity

    def apply(self, execution: Execution) -> None:
        execution.activity.append(self.activity)


class Queued(Fact, tag=26):
    admitted: bool = False

    def apply(self, execution: Execution) -> None:
        execution.queued, execution.admitted = True, self.admitted


class Violated(Fact, tag=27):
    sla: int

    def apply(self, execution: Execution) -> None:
        execution.violated.add(self.sla)


class Renewing(Fact, tag=28):
    """The execution will end RETRIED, and a new one will follow it."""

    lineage: Lineage

    def apply(self, execution: Execution) -> None:
        execution.renewal = self.lineage


class EndReached(Fact, tag=29):
    outputs: dict[str, Any]

    def apply(self, execution: Execution) -> None:
        execution.end_outputs.update(self.outputs)


class Finished(Fact, tag=30):
    """The final state. Only `afterExecution` follows."""

    state: str = "SUCCESS"
    outputs: Outputs = None
    error: Cited = None

    def apply(self, execution: Execution) -> None:
        execution.final = Outcome(self.state, execution.cited(self.error), self.outputs)


class Renewed(Fact, tag=31):
    """The execution that retries this one."""

    successor: str

    def apply(self, execution: Execution) -> None:
        execution.successor = self.successor


class Superseded(Fact, tag=32):
    """These task runs, and all inside them, make way for new ones. They stay on record."""

    runs: list[int]

    def apply(self, execution: Execution) -> None:
        pending = [execution.runs[number] for number in self.runs]
        while pending:
            run = pending.pop()
            pending.extend(run.children())
            run.superseded = True
            run.frame.runs.pop(run.node.id, None)


class Reopened(Fact, tag=33):
    """A restart or a skip takes a task run back to before its ending."""

    run: int
    #: Its own work stands, and only its error link is to go on.
    in_link: bool = False
    #: Its own decision, such as the answer to a wait, is to be made again.
    afresh: bool = False
    items: list[int] = []

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.result = run.leaving = run.ended_at = run.halt = None
        if self.in_link:
            run.phase = Phase.LINKED
            return
        run.phase = Phase.OPENED
        run.outcome = run.error = run.link = run.attempt = run.spent = run.began = run.view = None
        run.deadline = run.timeout = run.expired = run.held = None
        run.has_check_outputs = False
        execution.held.pop(run, None)
        if run.attempts and run.attempts[-1].verified == "UNKNOWN":
            run.attempts[-1].verified = None
        if run.choice is None or run.items is not None:
            run.outputs = None  # only those of a decision, such as an If's, still hold
        if self.afresh:
            run.choice = run.wait = run.outputs = run.items = run.frames = None
        for index in self.items:
            run.item(index).outcome = None
        execution.move(run, RESTARTED)
        if self.run == 0:
            execution.restarts += 1
            execution.begin_again()


class Skipped(Fact, tag=34):
    at: float
    run: int
    outputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.outcome, run.result, run.ended_at, run.outputs = SKIPPED, "SUCCESS", self.at, self.outputs
        run.leaving = run.link = run.halt = run.view = None
        execution.move(run, SKIPPED)


class Revised(Fact, tag=35):
    """The execution goes on with another revision of its flow."""

    flow: FlowRef

    def apply(self, execution: Execution) -> None:
        execution.flow = self.flow
        execution.plan = plan = execution.plans(self.flow, None)
        for run in execution.runs:
            if not run.superseded:
                run.node = plan.nodes.get(run.node.id, run.node)
        execution.variables = dict(plan.definition.variables or ())
        changes, execution.variable_changes = execution.variable_changes, []
        for run, values, removed in changes:
            VariablesChanged(run.number, values, removed).apply(execution)


class Copied(Fact, tag=36):
    """A replay takes over how a task run of the original ended."""

    run: int
    outcome: str | None
    outputs: Outputs = None
    error: Error | None = None
    link: int | None = None
    has_check_outputs: bool = False

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.outcome, run.outputs, run.error, run.link = self.outcome, self.outputs, self.error, self.link
        run.has_check_outputs = self.has_check_outputs


class Extracted(Fact, tag=37):
    """What the parent's Subflow task asked of this execution, or why it cannot be had."""

    outputs: Outputs
    error: Error | None = None

    def apply(self, execution: Execution) -> None:
        execution.extracted = Outcome("", self.error, self.outputs)


class ChildStopped(Fact, tag=38):
    """A Subflow has told its child to stop, and waits for that."""

    run: int
    force: Force

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        assert run.attempt
        run.attempt.child_stopped = self.force
        execution.move(run, RUNNING)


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


class Verified(Fact, tag=41):
    """Of the task run's last attempt."""

    run: int
    finding: Verification

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        attempt = run.attempts[-1]
        attempt.verified, run.has_check_outputs = self.finding, self.finding == "HAPPENED"
        if self.finding == "ABSENT" and attempt.error and run.attempt:
            attempt.error = run.error = msgspec.structs.replace(attempt.error, unsure=False)


class Undone(Fact, tag=42):
    """How a task run's undo ended. A restart takes that back, with no state."""

    run: int
    state: str | None = None

    def apply(self, execution: Execution) -> None:
        run = execution.runs[self.run]
        run.undone = self.state
        (execution.failed_undos.add if self.state == FAILED else execution.failed_undos.discard)(run)
        if self.state == SUCCESS:
            execution.undos[run.name] = execution.undos.get(run.name, 0) + 1
            run.checkpoint = None


class Checkpointed(Fact, tag=43):
    run: int
    value: Any

    def apply(self, execution: Execution) -> None:
        execution.runs[self.run].checkpoint = self.value


def rebuild(id: str, facts: Iterable[Fact], plans: Callable[[FlowRef, str | None], Plan]) -> Execution:
    remaining = iter(facts)
    first = next(remaining)
    assert isinstance(first, Created)
    execution = Execution(id, first.origin, plans)
    for fact in remaining:
        fact.apply(execution)
    return execution

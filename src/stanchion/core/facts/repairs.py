"""Restart, skip and replay."""

import msgspec

from stanchion.core.errors import Error
from stanchion.core.facts.base import Fact, Outputs
from stanchion.core.facts.execution import VariablesChanged
from stanchion.core.state import (
    RESTARTED,
    SKIPPED,
    Execution,
    FlowRef,
    Phase,
)
from stanchion.flow.fields import merged


class Superseded(Fact, tag=32):
    """These task runs, and all inside them, make way for new ones. They stay on record."""

    runs: list[int]

    def apply(self, execution: Execution) -> None:
        pending = [execution.runs[number] for number in self.runs]
        while pending:
            run = pending.pop()
            pending.extend(run.children())
            run.superseded = True
            execution.upheavals += 1
            run.frame.runs.pop(run.node.id, None)


class Reopened(Fact, tag=33):
    """A restart or a skip takes a task run back to before its ending."""

    run: int
    #: Its own work stands, and only its error link is to go on.
    in_link: bool = False
    #: Its own decision, such as the answer to a wait, is to be made again.
    afresh: bool = False
    items: list[int] = msgspec.field(default_factory=list)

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
            execution.upheavals += 1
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
    #: Those that it adds.
    inputs: Outputs = None

    def apply(self, execution: Execution) -> None:
        if self.inputs:
            origin = execution.origin
            execution.origin = msgspec.structs.replace(origin, inputs=merged(self.inputs, origin.inputs))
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

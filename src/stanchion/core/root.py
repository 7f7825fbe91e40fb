"""The flow's own part: waiting for its turn, SLAs, retry by a new execution, outputs and the final state."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from stanchion.core import facts
from stanchion.core.blocks import SequenceBody
from stanchion.core.errors import Error
from stanchion.core.handlers import after_handlers
from stanchion.core.lanes import handler
from stanchion.core.machine import Machine
from stanchion.core.messages import ChildReport, Kill
from stanchion.core.plan import Force
from stanchion.core.retries import NO_RETRY, Policy
from stanchion.core.scope import RunScope, all_labels, first_id
from stanchion.core.state import (
    BAD,
    CANCELLED,
    FAILED,
    RETRIED,
    RUNNING,
    SUCCESS,
    WARNING,
    Halt,
    Lineage,
    Outcome,
    Run,
)
from stanchion.durations import as_words, seconds
from stanchion.errors import Failure
from stanchion.expressions import compile_template
from stanchion.flow.blocks import While
from stanchion.flow.conditions import Occasion, all_hold
from stanchion.flow.definition import Sla
from stanchion.flow.fields import label_map
from stanchion.flow.shapes import ANYTHING
from stanchion.flow.values import bind_outputs


def enter(machine: Machine, root: Run) -> None:
    execution = machine.execution
    lineage = execution.origin.lineage
    if root.halt and len(execution.runs) == 1:
        # Nothing has run, so there is nothing to handle or to clean up.
        machine.record(facts.Finished(root.halt.state, None, root.halt.error))
        _close(machine, root)
    elif lineage and lineage.not_before > machine.now and not execution.restarts and not root.halt:
        machine.alarm(root, lineage.not_before)
    elif execution.admitted or root.halt:
        machine.record(facts.Entered(machine.now, 0))
        machine.announce(RUNNING)
    elif not execution.queued:
        machine.record(facts.Queued())
        machine.host.request_admission()


class FlowBody(SequenceBody):
    def step(self) -> Outcome | None:
        execution = self.machine.execution
        for index, sla in enumerate(execution.plan.sla):
            if (
                index not in execution.violated
                and not self.run.hard_halt
                and (cause := self._violation(index, sla))
            ):
                self._violate(index, sla, cause)
        return self.tasks.step()

    def _violation(self, index: int, sla: Sla) -> str | None:
        machine, root = self.machine, self.run
        if sla.assert_ is None:
            assert root.began is not None
            length = seconds(sla.duration)
            if root.began + length <= machine.now:
                return f"the execution took more than {as_words(length)}"
            machine.alarm(root, root.began + length)
            return None
        try:
            holds = machine.evaluate(root, f"sla {index}", compile_template(sla.assert_).holds)
        except Failure:
            return None  # it may read an output that is yet to come
        return None if holds else f"{sla.assert_.strip()} is false"

    def _violate(self, index: int, sla: Sla, cause: str) -> None:
        machine, root = self.machine, self.run
        machine.record(facts.Violated(index))
        if sla.labels:
            machine.record(facts.Labelled(label_map(sla.labels)))
        message = f"SLA '{sla.id}' is violated: {cause}"
        if sla.behavior == "FAIL":
            machine.halt(
                root, Halt(Force.KILL, FAILED, machine.own_error(root, Failure("SLA_VIOLATED", message)))
            )
            return
        machine.log(root, None, "WARN", message)
        if sla.behavior == "CANCEL":
            machine.halt(root, Halt(Force.KILL, CANCELLED))


def consider_renewal(machine: Machine, root: Run) -> None:
    """Decides on `behavior: CREATE_NEW_EXECUTION`, now that the execution would end FAILED."""
    execution, error = machine.execution, root.error
    if root.outcome != FAILED or error is None or root.hard_halt or execution.interrupted:
        return
    lineage = execution.origin.lineage
    began, spent = (
        (lineage.began, lineage.spent)
        if lineage and not execution.restarts
        else (root.began or machine.now, {})
    )
    for policy in _policies_over(execution.runs[error.run], root):
        _, reason, strategy, due = policy.judge(error, spent, began, machine.now, machine.random)
        if strategy and strategy.renews and due is not None:
            spent = {**spent, strategy.key: spent.get(strategy.key, 0) + 1}
            machine.record(facts.Renewing(Lineage(execution.id, first_id(execution), began, spent, due)))
            wait = as_words(due - machine.now)
            machine.log(root, None, "INFO", f"A new execution follows in {wait}: {reason}")
            return


def _policies_over(failed: Run, root: Run) -> list[Policy]:
    """The failed task's, or else the flow's; then those of the While loops that carried its error."""
    own = root.node.policy if failed.node.policy is NO_RETRY else failed.node.policy
    return [own, *(run.node.policy for run in failed.ancestors() if isinstance(run.node.task, While))]


def finish(machine: Machine, root: Run) -> None:
    execution = machine.execution
    if execution.final is None:
        outcome = after_handlers(machine, root, root.outcome == FAILED and not execution.renewal)
        if outcome is None:
            return
        state, error = _final_state(machine, root, outcome)
        try:
            outputs = _outputs(machine, root, state)
        except Failure as failure:
            # `finally` has run, but a failure must still reach `errors`.
            machine.record(facts.Concluded(0, FAILED, machine.own_error(root, failure)))
            consider_renewal(machine, root)
            machine.wake(root)
            return
        machine.record(facts.Finished(state, outputs, execution.cite(error)))
    assert execution.final
    for branch in root.node.branches:
        if _follows_final_state(machine, root, branch) and not handler(
            machine, root, branch, execution.final.error
        ):
            return
    _close(machine, root)


def _final_state(machine: Machine, root: Run, outcome: Outcome) -> tuple[str, Error | None]:
    halt = root.halt
    if halt and (root.hard_halt or (outcome.state not in BAD and halt.state != SUCCESS)):
        return halt.state, halt.error
    execution = machine.execution
    if outcome.state not in BAD and (halt or execution.failed_undos):
        # An End sets aside the failures that were allowed, but not cleanup that failed.
        failed = (run for run in execution.runs if run.result == FAILED and not run.superseded)
        unclean = execution.failed_undos or any(run.node.branch == "finally" for run in failed)
        return WARNING if unclean else SUCCESS, None
    if outcome.state == SUCCESS and (lineage := execution.origin.lineage):
        warns = any(node.policy.warns_after(lineage.spent) for node in execution.plan.nodes.values())
        return WARNING if warns else SUCCESS, None
    renewed = execution.renewal and outcome.error is root.error
    return RETRIED if renewed else outcome.state, outcome.error


def _outputs(machine: Machine, root: Run, state: str) -> dict[str, Any] | None:
    execution = machine.execution
    given, plan = execution.end_outputs, execution.plan
    if state in BAD or state == RETRIED or not plan.declared_outputs:
        return given or None
    render = plan.render_outputs
    if root.halt:
        # After an early End, what a declared output reads may never have run.
        optional = [msgspec.structs.replace(output, required=False) for output in plan.declared_outputs]
        render = bind_outputs(optional, given)
    outputs: dict[str, Any] = machine.storable({**given, **machine.evaluate(root, "outputs", render)})
    return outputs


def _follows_final_state(machine: Machine, root: Run, branch: str) -> bool:
    kind, _, index = branch.partition(".")
    if kind != "listeners" or next(root.children(branch), None):
        return kind in ("listeners", "afterExecution")
    execution = machine.execution
    flow, conditions = execution.plan.flow, execution.plan.definition.listeners[int(index)].conditions

    def holds(scope: RunScope) -> bool:
        moment = datetime.fromtimestamp(machine.now, UTC)
        return all_hold(
            conditions,
            Occasion(moment, scope, flow.namespace, flow.id, execution.state, all_labels(execution)),
        )

    try:
        return machine.evaluate(root, branch, holds)
    except (Failure, ValueError) as error:
        machine.log(root, None, "WARN", f"A listener's condition could not be tested: {error}")
        return False


def _close(machine: Machine, root: Run) -> None:
    execution = machine.execution
    assert execution.final
    state = execution.final.state
    if state == RETRIED:
        assert execution.renewal
        lineage = msgspec.structs.replace(execution.renewal, undos=dict(execution.undos))
        origin = msgspec.structs.replace(
            execution.origin, at=machine.now, flow=execution.flow, lineage=lineage
        )
        machine.record(facts.Renewed(successor := machine.host.spawn(origin)))
        if root.hard_halt:  # the kill came after the final state, and is meant for the whole chain
            machine.host.send(successor, Kill())
    else:
        _answer_parent(machine, root)
    root.alarm = None
    root.forget_scratch()
    machine.record(facts.Settled(machine.now, 0, state, state))
    machine.announce(state)


def _answer_parent(machine: Machine, root: Run) -> None:
    """Renders what the parent's Subflow task asks of this execution."""
    execution = machine.execution
    parent = execution.origin.parent
    if parent is None or parent.outputs is None:
        return
    render = ANYTHING.renderer(parent.outputs, "outputs", typed=False) or (lambda *_: parent.outputs)
    try:
        outputs = machine.storable(machine.evaluate(root, "parent", lambda scope: render(scope, None)))
        machine.record(facts.Extracted(outputs))
    except Failure as failure:
        machine.record(facts.Extracted(None, machine.error(root, failure)))


def report_to_parent(machine: Machine, state: str | None = None) -> None:
    """Tells of the end; or, with `state`, of a pause or of going on."""
    execution = machine.execution
    parent, state = execution.origin.parent, state or execution.state
    if parent is None or parent.run is None or state == RETRIED:
        return
    report = ChildReport(
        run=parent.run, started=first_id(execution), execution=execution.id, state=state, at=machine.now
    )
    if execution.final and execution.done:
        _, error, outputs = execution.final
        unreadable = False
        if extracted := execution.extracted:
            outputs, unreadable = extracted.outputs, extracted.error is not None and error is None
            error = error or extracted.error
        secrets = list(execution.secrets.values)
        report = msgspec.structs.replace(
            report, outputs=outputs, error=error, unreadable=unreadable, secrets=secrets
        )
    machine.host.send(parent.execution, report)

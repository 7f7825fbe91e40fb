"""The life of every task run, and with it the failure chain:

    runIf -> its own work (verify, mapper, retry) -> hold -> undo -> errors -> finally -> link -> allowFailure

Each phase either records how it ended and falls through, or returns to wait for news.
"""

from functools import partial

from stanchion.core import attempts, facts, root
from stanchion.core.blocks import DirectoryBody, IfBody, SequenceBody, ShieldBody, SwitchBody
from stanchion.core.endings import EndBody, StopBody
from stanchion.core.errors import Error, is_stop
from stanchion.core.graph import GraphBody
from stanchion.core.handlers import after_handlers
from stanchion.core.holding import is_held
from stanchion.core.lanes import Body, handler, have_settled
from stanchion.core.loops import EachBody, UntilBody, WhileBody
from stanchion.core.machine import Machine
from stanchion.core.plan import Force
from stanchion.core.scope import RunScope
from stanchion.core.state import BAD, CANCELLED, FAILED, SKIPPED, SUCCESS, WARNING, Halt, Outcome, Phase, Run
from stanchion.core.waits import WaitBody
from stanchion.errors import Failure
from stanchion.flow import blocks, waits
from stanchion.flow.rendering import bind
from stanchion.flow.task import Link, Task

_BODIES: dict[type[Task], type[Body]] = {
    Task: root.FlowBody,
    blocks.Sequential: SequenceBody,
    blocks.AllowFailure: SequenceBody,
    blocks.WorkingDirectory: DirectoryBody,
    blocks.If: IfBody,
    blocks.Switch: SwitchBody,
    blocks.Shield: ShieldBody,
    blocks.Parallel: GraphBody,
    blocks.Dag: GraphBody,
    blocks.Graph: GraphBody,
    blocks.ForEach: EachBody,
    blocks.Loop: EachBody,
    blocks.While: WhileBody,
    blocks.LoopUntil: UntilBody,
    waits.Pause: WaitBody,
    waits.Wait: WaitBody,
    waits.Approval: WaitBody,
    waits.End: EndBody,
    waits.StopAndError: StopBody,
}
OPENED, WORKING, CONCLUDED, LINKED, SETTLED = Phase


def advance(machine: Machine, run: Run) -> None:
    if run.phase is OPENED:
        (_enter if run.parent else root.enter)(machine, run)
    if run.phase is WORKING:
        (attempts.work if run.node.action else _work)(machine, run)
    if run.phase is CONCLUDED:
        (_handle if run.parent else root.finish)(machine, run)
    if run.phase is LINKED:
        _follow_link(machine, run)


def _enter(machine: Machine, run: Run) -> None:
    node, timeout = run.node, None
    if not run.hard_halt:
        try:
            if node.run_if and not machine.evaluate(run, "runIf", node.run_if.holds):
                _skip(machine, run)
                return
            if node.action is None:
                timeout = machine.evaluate(run, "timeout", node.property("timeout"))
        except Failure as failure:
            _conclude(machine, run, Outcome(FAILED, machine.own_error(run, failure)))
            return
    machine.record(facts.Entered(machine.now, run.number, timeout))


def _skip(machine: Machine, run: Run) -> None:
    if have_settled(machine, run, run.children()):
        _settle(machine, run, SKIPPED, SUCCESS)


def _work(machine: Machine, run: Run) -> None:
    body = run.body
    if body is None:
        body = run.body = _BODIES[type(run.node.task)](machine, run)
    if run.deadline is not None and body.is_timed and not run.expired and not run.hard_halt:
        _keep_deadline(machine, run, body)
    try:
        outcome = body.step()
    except Failure as failure:
        outcome = Outcome(FAILED, machine.own_error(run, failure))
    if outcome is not None:
        _conclude(machine, run, body.conclude(outcome))


def _keep_deadline(machine: Machine, run: Run, body: Body) -> None:
    assert run.deadline is not None
    if not body.is_overdue():
        machine.alarm(run, run.deadline)
        return
    error = machine.error(run, attempts.timed_out(run.timeout, body.timeout_code))
    if run.attempt is None or run.attempt.ended_at is not None:  # else a While's attempt logs it
        machine.log(run, None, "ERROR", error.message)
    machine.record(facts.Expired(run.number, error))
    machine.halt_inside(run, Halt(Force.DEADLINE, FAILED, error), only_body=True)


def _conclude(machine: Machine, run: Run, outcome: Outcome) -> None:
    if not have_settled(machine, run, run.children()):
        return
    state, error, outputs = outcome
    if (halt := run.hard_halt) and not is_stop(error):
        state, error = halt.state, halt.error
    run.body = run.alarm = None
    if run.attempt and run.attempt.ended_at is None:
        ended = run.exit.state if run.exit else state
        machine.record(facts.AttemptEnded(machine.now, run.number, outputs, ended))
    machine.record(facts.Concluded(run.number, state, machine.execution.cite(error), outputs))
    if run.parent is None:
        root.consider_renewal(machine, run)


def _handle(machine: Machine, run: Run) -> None:
    node = run.node
    if run.outcome == SUCCESS and not node.has_handlers and not node.holds_undo and run.halt is None:
        machine.record(facts.Passed(machine.now, run.number))
        _tell_parent(machine, run)
        return
    if node.hold and run.outcome == FAILED and is_held(machine, run):
        return
    outcome = after_handlers(machine, run, run.outcome == FAILED)
    if outcome is None:
        return
    state, error, _ = outcome
    if state == FAILED and error and not is_stop(error) and not run.hard_halt:
        if (link := node.link_selection.pick(error)) is not None:
            machine.record(facts.Linked(run.number, link))
            return
        if node.allow_failure:
            state, error = WARNING, None
    if state == WARNING and node.task.allow_warning:
        state = SUCCESS
    shown, result = state, SUCCESS if state == SKIPPED else state
    if state == SKIPPED:
        error = None
    if run.exit and state not in BAD and run.exit.state != SUCCESS:
        shown = run.exit.state
    elif run.halt and not run.hard_halt and state == CANCELLED:
        result = SUCCESS  # a wait that an End made needless
    _settle(machine, run, shown, result, error)


def _follow_link(machine: Machine, run: Run) -> None:
    assert run.link is not None
    outcome = handler(machine, run, f"onError.{run.link}", run.error)
    if outcome is None or not have_settled(machine, run, run.children()):
        return
    result, error, outputs = outcome
    link = run.node.links[run.link]
    if (halt := run.hard_halt) and not is_stop(error):
        result, error = halt.state, halt.error
    elif link.outputs and result not in BAD and not run.exit:
        try:
            outputs = machine.storable(machine.evaluate(run, "link", partial(_link_outputs, link)))
        except Failure as failure:
            result, error = FAILED, machine.own_error(run, failure)
    if result == WARNING and run.node.task.allow_warning:
        result = SUCCESS
    _settle(machine, run, FAILED, result, error, outputs)


def _link_outputs(link: Link, scope: RunScope) -> object:
    scope.cause = scope.run.error
    return bind(link, "outputs")(scope)


def _settle(
    machine: Machine,
    run: Run,
    state: str,
    result: str,
    error: Error | None = None,
    outputs: dict[str, object] | None = None,
) -> None:
    leaving = machine.execution.cite(error) if error else None
    machine.record(facts.Settled(machine.now, run.number, state, result, leaving, outputs))
    _tell_parent(machine, run)


def _tell_parent(machine: Machine, run: Run) -> None:
    lane, parent = run.lane, run.parent
    assert parent
    run.alarm = None
    run.forget_scratch()
    if lane:
        lane.settled(run)
    machine.wake(parent)
    if machine.execution.plan.sla:
        machine.wake_first(machine.execution.root)

"""What is wrong with the way in which a rehearsal went."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from stanchion.actions.http.action import HttpAction
from stanchion.actions.subflow import Subflow
from stanchion.core.errors import Selection
from stanchion.core.plan import Node
from stanchion.core.reopening import may_have_happened
from stanchion.core.state import BAD, FAILED, SUCCESS, WARNING, Attempt, Execution, Run
from stanchion.core.undoing import work_within
from stanchion.flow import waits
from stanchion.flow.triggers import ErrorTrigger
from stanchion.rehearsal.cast import Cast, is_outside, lineage
from stanchion.rehearsal.result import Rehearsal

FindingKind = Literal["untold", "repeated", "notUndone", "neverFires", "breaks"]

_MESSAGES = ("Slack", "Email")
_ALERTING_BRANCHES = ("errors", "afterExecution", "listeners")


class Flaw(NamedTuple):
    kind: FindingKind
    node: Node
    message: str


def _type(node: Node) -> str:
    return type(node.task).__name__


def _is_within(node: Node, branches: tuple[str, ...]) -> bool:
    return any(each.branch.partition(".")[0] in branches for each in lineage(node))


def _tells(run: Run) -> bool:
    node = run.node
    if run.held is not None or (node.is_shielded and run.outcome == FAILED):
        return True
    if run.wait:
        return isinstance(node.task, waits.Approval | waits.Pause) or bool(getattr(node.task, "form", ()))
    if node.action is None or run.outcome not in (SUCCESS, WARNING):
        return False
    is_call = is_outside(node) or isinstance(node.task, Subflow)
    return _type(node) in ("CreateTask", *_MESSAGES) or (
        is_call and not node.is_on_normal_path and _is_within(node, _ALERTING_BRANCHES)
    )


def tellers(rehearsal: Rehearsal) -> set[Node]:
    """The tasks through which a person heard something; a flow that a trigger started counts as one."""
    return {
        run.node
        for execution, run in rehearsal.runs()
        if _tells(run) or (run.parent is None and execution.origin.trigger_id)
    }


def _is_passed_on(cast: Cast, execution: Execution) -> bool:
    """Whether an error trigger or a calling flow gets the execution's failure, now or after several."""
    flow, error = cast.main.flow, execution.final.error if execution.final else None
    if execution.state != FAILED or error is None:
        return False
    for plan in cast.plans.values():
        for trigger in () if plan.definition.disabled else plan.definition.triggers:
            if isinstance(trigger, ErrorTrigger) and not trigger.disabled:
                watches = trigger.watches(flow.namespace, flow.id) and Selection(
                    [(trigger.codes, True)]
                ).pick(error)
                if watches or plan is cast.main:  # no alert follows an alert's failure
                    return True
        for node in plan.nodes.values() if plan is not cast.main else ():
            if not isinstance(task := node.task, Subflow):
                continue
            is_meant = (task.namespace or plan.flow.namespace, task.flow_id) == (flow.namespace, flow.id)
            if is_meant and task.wait and task.transmit_failed:
                return True
    return False


def untold(rehearsal: Rehearsal, node: Node, usual_tellers: set[Node]) -> Iterator[Flaw]:
    execution = rehearsal.last
    failed = [
        run for run in execution.runs if run.node is node and run.outcome == FAILED and not run.superseded
    ]
    if not failed or (failed[0].error and failed[0].error.code == "REJECTED"):
        return
    told = tellers(rehearsal)
    reports = any(_type(each) in _MESSAGES and not each.is_on_normal_path for each in told)
    if told - usual_tellers or reports or _is_passed_on(rehearsal.cast, execution):
        return
    if execution.state == FAILED:
        mend = "add an alert to 'errors', a flow with an ErrorTrigger, or 'hold: true'"
        yield Flaw("untold", node, f"its failure ends the execution, and nobody is told; {mend}")
    else:
        mend = "add a CreateTask or a message to its error path"
        yield Flaw("untold", node, f"its failure is passed over, and nobody is told; {mend}")


def _changes_something(cast: Cast, node: Node, seen: tuple[Node, ...] = ()) -> bool:
    task = node.task
    if isinstance(task, Subflow):
        child = cast.plans.get((task.namespace or cast.main.flow.namespace, task.flow_id))
        if node.idempotent or node in seen:
            return False
        return child is None or any(
            _changes_something(cast, each, (*seen, node)) for each in child.nodes.values()
        )
    if isinstance(task, HttpAction):
        return not task.repeatable()  # safe to repeat, it is a change all the same
    return is_outside(node) and not node.idempotent and _type(node) != "Prompt"


def _may_have_written(attempt: Attempt) -> bool:
    return attempt.state in (SUCCESS, WARNING) or (attempt.is_unanswered and attempt.verified != "ABSENT")


def repeated(rehearsal: Rehearsal) -> Iterator[Flaw]:
    writes: Counter[tuple[Node, str, str]] = Counter()
    for execution, run in rehearsal.runs():
        node = run.node
        if (
            node.action
            and not node.idempotent
            and execution.origin.parent is None
            and not execution.origin.trigger_id
        ):
            # A handler is meant to run once in each execution of a chain.
            count = sum(map(_may_have_written, run.attempts)) - bool(run.undone)  # a failed undo is reported
            writes[node, run.name, "" if node.is_on_normal_path else execution.id] += count
    for (node, _, _), count in writes.items():
        if count > 1 and _changes_something(rehearsal.cast, node):
            mend = (
                "add 'verify' or 'undo', narrow the retry, or set 'idempotent: true' if a repeat is harmless"
            )
            yield Flaw("repeated", node, f"its write can happen more than once; {mend}")


def not_undone(rehearsal: Rehearsal) -> Iterator[Flaw]:
    execution = rehearsal.last
    error = execution.final.error if execution.final else None
    if execution.state not in BAD or (error and execution.runs[error.run].node.task.skippable):
        return  # after a skip, the work is still wanted
    for run in work_within(execution.root.children()):
        node = run.node
        if node.action is None or run.undone or run.superseded or not node.is_on_normal_path:
            continue
        if node.action.undo and may_have_happened(run):
            cause = "its write may have happened, but its 'undo' runs only after a success"
            yield Flaw("notUndone", node, f"{cause}; add 'verify'")
        elif (
            run.outcome in (SUCCESS, WARNING)
            and _type(node) not in _MESSAGES
            and _changes_something(rehearsal.cast, node)
        ):
            mend = "give it an 'undo', or give what follows 'hold' or 'skippable'"
            yield Flaw("notUndone", node, f"its write stays in place when the execution fails; {mend}")

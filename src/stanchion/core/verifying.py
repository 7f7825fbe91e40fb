"""Verify: finding out whether an attempt that ended without an answer had its effect."""

from stanchion.core import facts
from stanchion.core.lanes import handler
from stanchion.core.machine import Machine
from stanchion.core.outputs import outputs_of
from stanchion.core.state import SUCCESS, WARNING, Attempt, Run, Verification
from stanchion.errors import Failure
from stanchion.expressions import compile_template, to_plain


def verify(machine: Machine, run: Run) -> bool:
    """Steps the check of the last attempt, if one is due. False while it runs, and if it settled the matter."""
    attempt = run.attempts[-1]
    # A decided attempt is checked only after a restart, which is about to repeat it.
    is_open = attempt.decision is None or run.attempt is None
    if attempt.verified is None and attempt.is_unanswered and is_open and not run.hard_halt:
        machine.record(facts.Superseded([check.number for check in run.children("verify")]))
        machine.record(facts.Verified(run.number, "CHECKING"))
    if attempt.verified != "CHECKING":
        return True
    if handler(machine, run, "verify", attempt.error) is None:
        return False
    check = next(run.children("verify"), None)
    finding = _finding(machine, run, attempt, check)
    run.handlers = None
    machine.record(facts.Verified(run.number, finding))
    if check is None or finding != "HAPPENED":
        return True
    if run.attempt:
        machine.record(facts.Decided(run.number, "verified", "the check shows that it had its effect"))
    machine.record(facts.Concluded(run.number, SUCCESS, None, to_plain(outputs_of(check)) or {}))
    return False


def _finding(machine: Machine, run: Run, attempt: Attempt, check: Run | None) -> Verification:
    action = run.node.action
    assert action and action.verify
    cause = "its check did not succeed"
    if check and check.outcome in (SUCCESS, WARNING):
        try:
            happened = machine.evaluate(run, "happened", compile_template(action.verify.happened).holds)
        except Failure as failure:
            cause = failure.message
        else:
            return "HAPPENED" if happened else "ABSENT"
    machine.log(run, attempt.number, "WARN", f"It is not known whether the attempt had its effect: {cause}")
    return "UNKNOWN"

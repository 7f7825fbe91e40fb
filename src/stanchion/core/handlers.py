"""What follows the work of a block or of the flow: undo, `errors`, `finally`."""

from stanchion.core.errors import is_stop
from stanchion.core.lanes import handler
from stanchion.core.machine import Machine
from stanchion.core.state import FAILED, SUCCESS, WARNING, Outcome, Run
from stanchion.core.undoing import undo_after


def after_handlers(machine: Machine, run: Run, with_errors: bool) -> Outcome | None:
    """Runs `errors`, then `finally`. They repair nothing: a failed `finally` warns, and a stop in either counts."""
    assert run.outcome
    if run.node.holds_undo and not undo_after(machine, run):
        return None
    outcome = Outcome(run.outcome, run.error)
    for branch in ("errors", "finally") if with_errors else ("finally",):
        handled = handler(machine, run, branch, run.error)
        if handled is None:
            return None
        if is_stop(handled.error) and not is_stop(outcome.error):
            outcome = handled
        elif handled.state == FAILED and outcome.state == SUCCESS:
            outcome = Outcome(WARNING)
    return outcome

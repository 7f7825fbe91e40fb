"""Hold: a failure that nothing would handle on the task itself waits for an operator instead of leaving it."""

from stanchion.core import facts
from stanchion.core.errors import is_stop
from stanchion.core.machine import Machine
from stanchion.core.state import Run


def is_held(machine: Machine, run: Run) -> bool:
    """For a failed task run with `hold`, before any undo or handler."""
    node, error = run.node, run.error
    if run.held and run.halt:
        machine.record(facts.Released(run.number))  # the work around it is ending, so nobody is asked
    if run.held is not None or run.halt or error is None or is_stop(error):
        return bool(run.held)
    # A failure that comes from inside a block has had its chance to be held there.
    arose_here = node.action is not None or error.run == run.number
    if arose_here and not node.allow_failure and node.link_selection.pick(error) is None:
        machine.record(facts.Held(machine.now, run.number))
        machine.host.notify(run, "hold", f"{error.code}: {error.message}", [])
    return bool(run.held)

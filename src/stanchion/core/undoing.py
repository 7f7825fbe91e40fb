"""Undo: when a failure or a kill leaves a block, what succeeded inside it is taken back, newest first."""

from collections import deque
from collections.abc import Iterable, Iterator

from stanchion.core import facts
from stanchion.core.lanes import Sequence
from stanchion.core.machine import Machine
from stanchion.core.plan import Force
from stanchion.core.state import BAD, FAILED, SUCCESS, WARNING, Run


def work_within(runs: Iterable[Run]) -> Iterator[Run]:
    """These task runs and all inside them, error paths included, but no handlers or checks."""
    for run in runs:
        if run.node.resistance <= Force.DEADLINE and run.node.branch != "verify":
            yield run
            yield from work_within(run.children())


class UndoList(Sequence):
    """Its tasks are children of the action, which has settled; it is the block that waits for them."""

    __slots__ = ("action", "block")

    def __init__(self, machine: Machine, action: Run, block: Run) -> None:
        super().__init__(machine, action, "undo", block.error)
        self.action, self.block = action, block

    def settled(self, run: Run) -> None:
        self._machine.wake(self.block)

    def _is_stopped(self) -> bool:
        return self.block.halt is not None and self.block.halt.force is Force.ABORT


def undo(machine: Machine, block: Run, runs: Iterable[Run]) -> bool:
    """Steps the undoing of what succeeded within `runs`. True once there is no more to do."""
    if block.undoing is None:
        due = (
            run
            for run in work_within(runs)
            if run.node.branches.get("undo") and run.outcome in (SUCCESS, WARNING) and run.undone is None
        )
        block.undoing = deque(
            UndoList(machine, run, block) for run in sorted(due, key=lambda run: -run.order)
        )
    while block.undoing:
        current = block.undoing[0]
        if block.halt and block.halt.force is Force.ABORT:
            machine.halt_inside(current.action, block.halt)
        if (outcome := current.step()) is None:
            return False
        action, failed = current.action, outcome.state in BAD or current.was_cut
        machine.record(facts.Undone(action.number, FAILED if failed else SUCCESS))
        if failed:
            cause = outcome.error.message if outcome.error else "it was stopped"
            message = f"The undo of '{action.node.id}' failed, so its effect may still be in place: {cause}"
            machine.log(action, None, "ERROR", message)
            machine.host.notify(action, "undo", message, [])
        block.undoing.popleft()
    block.undoing = None
    return True


def undo_after(machine: Machine, block: Run) -> bool:
    """All of a block that failed; of a loop that ended well, the items whose failure it tolerated."""
    if block.outcome in BAD:
        return undo(machine, block, block.children())
    failed = (
        frame for frame in (block.frames or {}).values() if frame.outcome and frame.outcome.state == FAILED
    )
    return undo(machine, block, (run for frame in failed for run in frame.item_runs()))

"""Lanes walk a task run's children. They hold only a position, which walking again rebuilds."""

from collections import deque
from collections.abc import Iterable
from typing import Protocol

from stanchion.core.errors import TIMEOUT, Error, is_stop
from stanchion.core.machine import Machine
from stanchion.core.plan import Force, resistance
from stanchion.core.state import (
    BAD,
    CANCELLED,
    FAILED,
    GOOD,
    KILLED,
    SEVERITY,
    SUCCESS,
    Frame,
    Halt,
    Outcome,
    Phase,
    Run,
)


class Lane(Protocol):
    def settled(self, run: Run) -> None:
        """One of its task runs has settled; its owner is about to be advanced."""


class Unreached:
    """The lane of task runs that a restart reopened and that their block then never came to."""

    def settled(self, run: Run) -> None:
        pass


def have_settled(machine: Machine, owner: Run, children: Iterable[Run]) -> bool:
    """Ends those that have not: a restart reopens task runs that their block may then never reach."""
    unreached = [child for child in children if child.phase is not Phase.SETTLED]
    for child in unreached:
        machine.halt(child, Halt(Force.KILL, CANCELLED))
        if child.lane is None:
            machine.adopt(child, Unreached(), owner.cause)
    return not unreached


class Body:
    """The work that is particular to a kind of block."""

    #: Whether the task's `timeout` covers what the body is doing now.
    is_timed = True
    timeout_code = TIMEOUT
    has_failed_fast = False

    def __init__(self, machine: Machine, run: Run) -> None:
        self.machine, self.run = machine, run

    def step(self) -> Outcome | None:
        """Takes the steps that are due, and gives the outcome once there is one. May raise Failure.

        Once `stopped`, it starts nothing, and gives an outcome as soon as what was started has settled.
        """
        raise NotImplementedError

    @property
    def stopped(self) -> bool:
        return self.run.halt is not None or (self.run.expired is not None and self.is_timed)

    def fail_fast(self) -> None:
        """Kills what is still running."""
        if not self.has_failed_fast:
            self.has_failed_fast = True
            self.machine.halt_inside(self.run, Halt(Force.KILL, KILLED), only_body=True)

    def is_overdue(self) -> bool:
        return self.run.deadline is not None and self.run.deadline <= self.machine.now

    def conclude(self, outcome: Outcome) -> Outcome:
        """A timeout takes the place of whatever else the body came to, except a deliberate stop."""
        expired = self.run.expired
        if expired is None or is_stop(outcome.error):
            return outcome
        return Outcome(FAILED, expired, outcome.outputs)


class Worst:
    """The result that a group passes on: the most severe, and of equals the one that came first."""

    __slots__ = ("_rank", "outcome")

    def __init__(self) -> None:
        self.outcome = GOOD
        self._rank = (False, 0, 0)

    def add(self, state: str | None, error: Error | None, order: int) -> None:
        if state and state != SUCCESS:
            rank = (is_stop(error), SEVERITY[state], -order)
            if rank > self._rank:
                self._rank, self.outcome = rank, Outcome(state, error)

    @property
    def is_bad(self) -> bool:
        return self.outcome.state in BAD


class Sequence:
    """One list of tasks, in order. Handlers go on after a failure; other lists end there."""

    __slots__ = (
        "_cause",
        "_machine",
        "_nodes",
        "_owner",
        "_position",
        "_resistance",
        "_worst",
        "frame",
        "stirred",
        "was_cut",
    )

    def __init__(
        self,
        machine: Machine,
        owner: Run,
        branch: str,
        cause: Error | None = None,
        frame: Frame | None = None,
    ) -> None:
        self._machine, self._owner = machine, owner
        self._nodes = owner.node.branches.get(branch, ())
        self._resistance = resistance(branch)
        self._cause = cause or owner.cause
        self._position = 0
        self._worst = Worst()
        self.frame = frame or owner.frame
        #: It was stopped before its last task.
        self.was_cut = False
        #: Where a loop wants to hear that this item has news.
        self.stirred: deque[Sequence] | None = None

    def settled(self, run: Run) -> None:
        if self.stirred is not None:
            self.stirred.append(self)

    def step(self) -> Outcome | None:
        nodes, runs = self._nodes, self.frame.runs
        while self._position < len(nodes):
            node = nodes[self._position]
            run = runs.get(node.id)
            if run is None:
                if node.disabled:
                    self._position += 1
                    continue
                if self._is_stopped():
                    self.was_cut = True
                    break
                run = self._machine.open(node, self._owner, self.frame)
            if run.phase is not Phase.SETTLED:
                if run.lane is not self:
                    self._machine.adopt(run, self, self._cause)
                return None
            self._position += 1
            if run.result != SUCCESS or run.halt:
                self._worst.add(run.result, run.leaving, run.order)
                self.was_cut |= run.may_be_unfinished and self._is_stopped()
                if self._ends_at(run):
                    # After a skip further up, a later task may have failed already; an End must not hide that.
                    for later in filter(None, (runs.get(each.id) for each in nodes[self._position :])):
                        self._worst.add(later.result if run.exit else None, later.leaving, later.order)
                    self._position = len(nodes)
        return self._worst.outcome

    def _is_stopped(self) -> bool:
        halt, body = self._owner.halt, self._owner.body
        if body:
            return body.stopped or body.has_failed_fast
        return halt is not None and halt.force >= self._resistance

    def _ends_at(self, run: Run) -> bool:
        if run.exit:
            return self._resistance < Force.ABORT
        return run.result in BAD and self._resistance < Force.KILL


def handler(machine: Machine, run: Run, branch: str, cause: Error | None) -> Outcome | None:
    """Steps one of the lists that follow a task run's own work."""
    if not run.node.branches.get(branch):
        return GOOD
    if run.handlers is None:
        run.handlers = {}
    if branch not in run.handlers:
        run.handlers[branch] = Sequence(machine, run, branch, cause)
    return run.handlers[branch].step()

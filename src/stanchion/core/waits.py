"""Waits. A wait's answer is its run's choice: the state to end in, and the error if that is FAILED."""

from typing import Any

from stanchion.core import facts
from stanchion.core.lanes import Body, Sequence, Worst
from stanchion.core.machine import Machine
from stanchion.core.scope import RunScope, iso
from stanchion.core.state import BAD, CANCELLED, FAILED, SUCCESS, WARNING, Outcome, Run, Wait
from stanchion.errors import Failure
from stanchion.expressions import ExpressionError
from stanchion.flow import waits
from stanchion.flow.inputs import as_moment

#: After an End, nobody is asked any more. A kill or a timeout puts its own state in the place of this.
_UNANSWERED = Outcome(CANCELLED)
_WHEN_EXPIRED = {"RESUME": SUCCESS, "WARN": WARNING, "FAIL": FAILED, "CANCEL": CANCELLED}


def answer(
    machine: Machine,
    run: Run,
    outputs: dict[str, Any],
    state: str = SUCCESS,
    code: str = "",
    message: str = "",
) -> None:
    machine.record(facts.Progressed(run.number, [state, code, message], outputs))
    run.alarm = None
    machine.wake(run)


def resumed(machine: Machine, state: str, by: str | None) -> dict[str, Any]:
    return {"resumed": {"by": by, "on": iso(machine.now), "to": state}}


class WaitBody(Body):
    def __init__(self, machine: Machine, run: Run) -> None:
        super().__init__(machine, run)
        self.on_pause = Sequence(machine, run, "onPause")
        self.afterwards = Sequence(machine, run, "tasks")

    def step(self) -> Outcome | None:
        machine, run = self.machine, self.run
        if run.wait is None and run.choice is None:
            if self.stopped:
                return _UNANSWERED
            machine.record(facts.Paused(run.number, wait := machine.evaluate(run, "wait", self._describe)))
            if isinstance(run.node.task, waits.Approval):
                machine.host.notify(run, "approval", wait.message or "", wait.approvers)
        announced = self.on_pause.step()
        if run.choice is None and not self.stopped:
            self._listen()
        if announced is None or announced.state in BAD:
            return announced
        if run.choice is None:
            return _UNANSWERED if self.stopped else None
        state, code, message = run.choice
        if state in BAD:
            return Outcome(state, machine.own_error(run, Failure(code, message)) if state == FAILED else None)
        if (outcome := self.afterwards.step()) is None:
            return None
        worst = Worst()
        for part in (announced, Outcome(state), outcome):
            worst.add(part.state, part.error, 0)
        return worst.outcome

    def _describe(self, scope: RunScope) -> Wait:
        node = self.run.node
        if isinstance(node.task, waits.Approval):
            return Wait(
                message=node.property("message")(scope), approvers=list(node.property("approvers")(scope))
            )
        if isinstance(node.task, waits.Pause):
            duration = node.property("pauseDuration")(scope)
            return Wait(until=None if duration is None else scope.now() + duration)
        until = node.property("until")(scope)
        try:
            return Wait(
                None if until is None else as_moment(until).timestamp(), node.property("signal")(scope)
            )
        except ValueError as error:
            raise ExpressionError(f"'until': {error}") from None

    def _listen(self) -> None:
        machine, run = self.machine, self.run
        assert run.wait
        until, name = run.wait.until, run.wait.signal
        early = machine.execution.signals.get(name) if name else None
        if name and early and (until is None or early[0].at <= max(until, run.started_at)):
            data = early[0].data
            machine.record(facts.SignalTaken(name))
            answer(machine, run, {"data": data})
        elif until is not None and until > machine.now:
            machine.alarm(run, until)
        elif until is not None and isinstance(run.node.task, waits.Pause):
            state = _WHEN_EXPIRED[machine.evaluate(run, "behavior", run.node.property("behavior"))]
            outputs = resumed(machine, state, None)
            answer(machine, run, outputs, state, "PAUSE_EXPIRED", "nobody resumed it in time")
        elif until is not None:
            answer(machine, run, {"data": None})

    def is_overdue(self) -> bool:
        """What would have ended the wait before its deadline still counts, however late the engine looks."""
        run = self.run
        until = run.wait.until if run.wait and run.choice is None else None
        return super().is_overdue() and not (until is not None and run.deadline and until <= run.deadline)

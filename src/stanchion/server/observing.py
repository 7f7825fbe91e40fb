"""Reading, from the facts of one commit, what metrics and traces report."""

from collections.abc import Iterator, Sequence

from stanchion.core import facts
from stanchion.core.state import Attempt, Execution, Run

_ENDINGS = (facts.AttemptEnded, facts.Decided)


def ended_attempts(execution: Execution, new: Sequence[facts.Fact]) -> Iterator[tuple[Run, Attempt]]:
    """A failed attempt counts once it is decided on, which is after its error is mapped."""
    counts: dict[int, int] = {}
    for fact in new:
        if isinstance(fact, _ENDINGS):
            counts[fact.run] = counts.get(fact.run, 0) + 1
    for number, count in counts.items():
        run = execution.runs[number]
        # At most the last attempt is still open, or awaits its mapper.
        ended = [
            each
            for each in run.attempts[-count - 1 :]
            if each.ended_at is not None and (each.decision or not each.error)
        ]
        for attempt in ended[-count:]:
            yield run, attempt


def has_ended(execution: Execution, new: Sequence[facts.Fact]) -> bool:
    return execution.done and any(isinstance(fact, facts.Settled) and fact.run == 0 for fact in reversed(new))

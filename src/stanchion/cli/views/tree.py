"""An execution's tasks as a tree, with one row for all the items of a loop."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from stanchion.cli.output import Line, plain
from stanchion.cli.views import words
from stanchion.cli.workspace import Report
from stanchion.durations import as_words
from stanchion.runtime.results import TaskRun

_MOST_SAMPLES = 5
_HANDLERS = ("errors", "finally", "afterExecution")


@dataclass(eq=False)
class Row:
    """One task of the flow."""

    latest: TaskRun
    started_at: str
    ended_at: str = ""
    ended: Counter[str] = field(default_factory=Counter)
    #: By number, the runs that have not ended.
    open: dict[int, TaskRun] = field(default_factory=dict)
    #: Some of the ended runs: those that failed, and those that got through with retries.
    failed: list[TaskRun] = field(default_factory=list)
    others: list[TaskRun] = field(default_factory=list)
    children: list["Row"] = field(default_factory=list)

    @property
    def is_repeated(self) -> bool:
        return bool(self.latest.indexes)

    def last_number(self) -> int:
        return max([self.latest.number, *(child.last_number() for child in self.children)])

    @property
    def counts(self) -> Counter[str]:
        return self.ended + Counter(run.state for run in self.open.values())

    @property
    def state(self) -> str:
        if not self.is_repeated or self.open:
            return next(iter(self.open.values()), self.latest).state
        return next(
            (state for state in ("FAILED", "KILLED", "WARNING", "SUCCESS") if self.ended[state]), "SKIPPED"
        )


class Tree:
    """Each update reads only the task runs that are new or were open, so a long loop costs little."""

    def __init__(self, keep_all: bool = False) -> None:
        self.top: list[Row] = []
        self.rows: dict[str, Row] = {}
        #: Writes that ended without an answer, and that nothing has dealt with.
        self.unsure: list[TaskRun] = []
        self._keep_all = keep_all
        self._seen = 0

    def update(self, report: Report) -> list[TaskRun]:
        """Gives the runs outside loops whose state has changed."""
        changed = []
        was_open = [run for row in self.rows.values() for run in row.open.values()]
        for before in was_open:
            run = report.task_run(before.number)
            self._take(self.rows[run.task_id], run)
            if not run.indexes and (run.state, run.ended_at) != (before.state, before.ended_at):
                changed.append(run)
        for run in report.iter_task_runs(self._seen):
            self._take(self.rows.get(run.task_id) or self._add_row(report, run), run)
            if not run.indexes:
                changed.append(run)
        self._seen = report.task_run_count
        return changed

    def _add_row(self, report: Report, run: TaskRun) -> Row:
        self.rows[run.task_id] = row = Row(run, run.started_at)
        parent = self.rows.get(report.task_run(run.parent).task_id) if run.parent else None
        (parent.children if parent else self.top).append(row)
        return row

    def _take(self, row: Row, run: TaskRun) -> None:
        row.latest = run
        if run.ended_at is None:
            row.open[run.number] = run
            return
        row.open.pop(run.number, None)
        row.ended[run.state] += 1
        row.ended_at = max(row.ended_at, run.ended_at)
        if run.may_have_happened and not run.handled and run.state != "SKIPPED":
            self.unsure.append(run)
        samples = row.failed if run.error else row.others
        if self._keep_all or (len(samples) < _MOST_SAMPLES and (run.error or len(run.attempts) > 1)):
            samples.append(run)

    def walk(self) -> Iterator[tuple[Row, Line, str]]:
        """Each row with its label, and the guide lines to put before whatever is written below it."""
        return _walk(self.top, "")

    def lines(self) -> list[Line]:
        walked = list(self.walk())
        room = max((len(plain(label)) for _, label, _ in walked), default=0) + 2
        return [[*words.padded(label, room), *status(row)] for row, label, _ in walked]


def _walk(rows: list[Row], guides: str) -> Iterator[tuple[Row, Line, str]]:
    for row in rows:
        fork, stem = ("└─ ", "   ") if row is rows[-1] else ("├─ ", "│  ")
        branch = row.latest.branch.partition(".")[0]
        label: Line = [(guides + fork, "dim"), words.mark(row.state), " ", row.latest.task_id]
        if branch in (*_HANDLERS, "onError", "error"):
            label.append((f" ({branch})", "dim"))
        yield row, label, guides + stem + ("│ " if row.children else "  ")
        yield from _walk(row.children, guides + stem)


def status(row: Row) -> Line:
    if not row.is_repeated:
        return _status_of(row.latest)
    line = tally(row)
    if waiting := next((run for run in row.open.values() if run.state == "RETRYING"), None):
        line += [words.item_of(waiting.values), " ", *_status_of(waiting)]
    return line


def tally(row: Row) -> Line:
    return [
        (f"{count:,} {state.lower()}  ", words.colour(state)) for state, count in row.counts.most_common()
    ]


def _status_of(run: TaskRun) -> Line:
    last = run.attempts[-1] if run.attempts else None
    if run.state == "RETRYING" and last and last.retry_at and last.error:
        left = max(words.moment(last.retry_at) - time.time(), 0)
        countdown = f"{left:.1f}s" if left < 60 else as_words(left)
        return [(f"attempt {last.number + 1} in {countdown}", "bold yellow"), f"  after {last.error.code}"]
    line: Line = [(words.between(run.started_at, run.ended_at).ljust(7), "dim")]
    if len(run.attempts) > 1:
        line.append(f"{len(run.attempts)} attempts  " if run.ended_at else f"attempt {len(run.attempts)}  ")
    return line + remarks(run)


def remarks(run: TaskRun) -> Line:
    """What its mark alone does not say."""
    line: Line = []
    if run.state in ("SKIPPED", "KILLED", "CANCELLED"):
        line.append((f"{run.state.lower()}  ", words.colour(run.state)))
    elif run.error and run.state in ("FAILED", "WARNING"):
        line.append((f"{run.error.code}  ", words.colour(run.state)))
    if run.handled:
        line.append(("allowed to fail  " if run.state != "FAILED" else "took an error link  ", "yellow"))
    if run.state == "PAUSED" and run.wait:
        line.append((f"waits {waits_for(run)}  ", "magenta"))
    if run.attempts and (child := run.attempts[-1].child_id):
        line.append((f"execution {child}", "dim"))
    return line


def waits_for(run: TaskRun) -> str:
    assert run.wait
    wait = run.wait
    ways = [
        *(
            [f"for approval{' by ' * bool(wait.approvers)}{', '.join(wait.approvers)}"]
            * (run.type == "Approval")
        ),
        *([f"for the signal '{wait.signal}'"] if wait.signal else []),
        *([f"until {words.date_and_time(wait.until)}"] if wait.until else []),
    ]
    return " or ".join(ways) or "to be resumed"

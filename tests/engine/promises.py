"""What holds of every execution that has ended, whatever happened to it on the way."""

from collections import Counter, defaultdict

GOOD = {"SUCCESS", "WARNING", "SKIPPED"}
ENDED = {*GOOD, "FAILED", "KILLED", "CANCELLED"}
HANDLERS = ("errors", "finally", "afterExecution")


def definitions(value):
    """Every task in a flow's document, by id."""
    if isinstance(value, dict):
        if "type" in value and "id" in value:
            yield value["id"], value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from definitions(each)


def enabled(tasks):
    return [task["id"] for task in tasks if not task.get("disabled")]


class Promises:
    def __init__(self, execution, flow, calls, was_aborted):
        self.execution, self.flow, self.calls, self.was_aborted = execution, flow, calls, was_aborted
        self.tasks = dict(definitions(flow))
        self.current = execution.task_runs
        self.runs = {run.number: run for run in [*self.current, *execution.superseded]}
        self.children = defaultdict(list)
        for run in self.current:
            self.children[run.parent].append(run)

    def check(self, is_revised):
        self.nothing_is_left_open()
        self.no_call_is_repeated()
        if not is_revised:  # the rest is judged by the flow's text
            self.cleanup_ran_once()
            self.no_failure_is_hidden()
            self.no_work_is_left_out()

    def way_up(self, run):
        while run:
            yield run
            run = self.runs.get(run.parent)

    def nothing_is_left_open(self):
        assert (self.execution.state == "FAILED") <= (self.execution.error is not None)
        for run in self.runs.values():
            assert run.state in ENDED and run.ended_at, run
            for attempt in run.attempts:
                assert attempt.ended_at and (attempt.decision or not attempt.error), run

    def no_call_is_repeated(self):
        successes = Counter()
        for run in self.runs.values():
            numbers = [
                call.attempt for call in self.calls if call.name == f"{self.execution.id}-{run.number}"
            ]
            assert numbers == sorted(set(numbers)) and len(numbers) <= len(run.attempts), run
            may_repeat = any(
                each.branch.startswith((*HANDLERS, "onError")) or each.type in ("While", "LoopUntil")
                for each in self.way_up(run)
            )
            if run.type == "Python":
                place = run.number if may_repeat else (run.task_id, *run.indexes)
                successes[place] += sum(attempt.state in GOOD for attempt in run.attempts)
                assert successes[place] <= 1, run
                assert not any(attempt.state in GOOD for attempt in run.attempts[:-1]), run

    def cleanup_ran_once(self):
        restarts = sum(each.kind in ("restart", "skip") for each in self.execution.activity)
        owners = [(run.number, self.tasks[run.task_id]) for run in self.current if self.has_ending(run)]
        for number, owner in [(0, self.flow), *owners] if self.current else ():
            for first in enabled(owner.get("finally", ()))[:1]:
                ever = [run for run in self.runs.values() if run.parent == number and run.task_id == first]
                now = [run for run in self.children[number] if run.task_id == first]
                assert len(ever) <= 1 + restarts and (len(now) == 1 or self.was_aborted), (number, first)

    def has_ending(self, run):
        return run.state != "SKIPPED" and not (run.attempts == [] and self.execution.heading()["replayOf"])

    def has_reached_an_end(self):
        return any(run.type == "End" and run.attempts for run in self.runs.values()) or any(
            run.type == "End" and run.state != "SKIPPED" for run in self.current
        )

    def no_failure_is_hidden(self):
        for run in self.current if self.execution.state in GOOD else ():
            if run.state == "FAILED" and run.error:
                assert any(self.tolerates(each) for each in self.way_up(run)), run

    def tolerates(self, run):
        task = self.tasks[run.task_id]
        counts_failures = run.outputs.get("failed") and run.state != "FAILED"
        is_aside = run.branch in (*HANDLERS, "task") or run.state == "SKIPPED"
        return run.handled or is_aside or counts_failures or (task.get("disabled") and run.state in GOOD)

    def no_work_is_left_out(self):
        if self.execution.state not in GOOD or self.has_reached_an_end():
            return
        assert set(enabled(self.flow["tasks"])) <= {run.task_id for run in self.children[0]}
        for run in self.current:
            task, ran = self.tasks[run.task_id], Counter(each.task_id for each in self.children[run.number])
            if run.state not in ("SUCCESS", "WARNING") or run.handled:
                continue
            if run.type in ("Sequential", "Parallel", "AllowFailure"):
                assert all(ran[name] == 1 for name in enabled(task["tasks"])), run
            elif run.type in ("ForEach", "Loop", "While"):
                succeeded, failed = run.outputs["succeeded"], run.outputs["failed"]
                assert succeeded + failed == len(task.get("values", "12")), run
                assert all(ran[name] >= succeeded for name in enabled(task["tasks"])), run

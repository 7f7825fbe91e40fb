"""What holds of every execution that has ended, whatever happened to it on the way."""

from collections import Counter, defaultdict

from engine.random_flows import GATED

GOOD = {"SUCCESS", "WARNING", "SKIPPED"}
ENDED = {*GOOD, "FAILED", "KILLED", "CANCELLED"}
HANDLERS = ("errors", "finally", "afterExecution", "undo", "verify")
UNANSWERED = ("INTERRUPTED", "TIMEOUT", "NETWORK_DROPPED")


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
        self.mendings = sum(each.kind in ("restart", "skip", "retry") for each in execution.activity)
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
            self.what_failed_is_undone_and_nothing_else()
            self.no_write_is_repeated_unchecked()

    def way_up(self, run):
        while run:
            yield run
            run = self.runs.get(run.parent)

    def nothing_is_left_open(self):
        assert (self.execution.state == "FAILED") <= (self.execution.error is not None)
        for run in self.runs.values():
            assert run.state in ENDED and run.ended_at and not run.held, run
            for attempt in run.attempts:
                assert attempt.ended_at and (attempt.decision or not attempt.error), run

    def no_call_is_repeated(self):
        successes = Counter()
        for run in self.runs.values():
            name = f"{self.execution.id}-{run.number}"
            keys = {call.attempt: call.key for call in self.calls if call.name in (name, name + GATED)}
            numbers = [call.attempt for call in self.calls if call.name in (name, name + GATED)]
            assert numbers == sorted(set(numbers)) and len(numbers) <= len(run.attempts), run
            may_repeat = any(
                each.branch.startswith((*HANDLERS, "onError")) or each.type in ("While", "LoopUntil")
                for each in self.way_up(run)
            )
            if run.type == "Python":
                place = run.number if may_repeat else (run.task_id, *run.indexes)
                good = [each for each in run.attempts if each.state in GOOD or each.verified == "HAPPENED"]
                undos = sum(
                    each.parent == run.number and each.branch == "undo" for each in self.runs.values()
                )
                if undos or self.tasks.get(run.task_id, {}).get("undo"):
                    good_keys = [keys[each.number] for each in good if each.number in keys]
                    assert len(good_keys) == len(set(good_keys)) and len(good) <= 1 + self.mendings, run
                    continue
                successes[place] += len(good)
                assert successes[place] <= 1 and good in ([], run.attempts[-1:]), run

    def what_failed_is_undone_and_nothing_else(self):
        for run in self.current:
            around = list(self.way_up(run))[1:]
            if run.undo and self.execution.state in GOOD:
                assert any(
                    each.error or each.outputs.get("failed") or each.state not in GOOD for each in around
                ), run
            has_effect = run.state in ("SUCCESS", "WARNING") and not run.handled
            is_work = not any(each.branch in HANDLERS for each in (run, *around))
            if has_effect and is_work and enabled(self.tasks[run.task_id].get("undo", ())):
                assert run.undo or not self.has_failed(around), run

    def has_failed(self, blocks):
        """Whether the work of the flow, or of one of these blocks, failed or was killed."""
        return any(
            child.state in ("FAILED", "KILLED")
            and not child.handled
            and child.branch == "tasks"
            and child.error
            for parent in [0, *(each.number for each in blocks if each.type in ("Sequential", "Parallel"))]
            for child in self.children[parent]
        )

    def no_write_is_repeated_unchecked(self):
        for run in self.runs.values():
            if run.type == "Python" and "verify" in self.tasks[run.task_id]:
                for attempt in run.attempts[:-1]:
                    error = attempt.raw_error or attempt.error
                    if attempt.state not in GOOD and (error is None or error.code in UNANSWERED):
                        assert attempt.verified in ("HAPPENED", "ABSENT", "UNKNOWN"), run

    def cleanup_ran_once(self):
        owners = [(run.number, self.tasks[run.task_id]) for run in self.current if self.has_ending(run)]
        for number, owner in [(0, self.flow), *owners] if self.current else ():
            for first in enabled(owner.get("finally", ()))[:1]:
                ever = [run for run in self.runs.values() if run.parent == number and run.task_id == first]
                now = [run for run in self.children[number] if run.task_id == first]
                assert len(ever) <= 1 + self.mendings, (number, first)
                assert len(now) == 1 or self.was_aborted or self.was_killed_afterwards(number), (
                    number,
                    first,
                )

    def was_killed_afterwards(self, number):
        """Once an execution has its final state, a first kill stops everything."""
        is_afterwards = any(each.branch == "afterExecution" for each in self.way_up(self.runs.get(number)))
        return is_afterwards and any(each.kind == "kill" for each in self.execution.activity)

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

"""Blocks and loops: tasks that hold other tasks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from stanchion.flow.fields import Duration, Mark, Model, Natural, Objection, Positive, Range, TimeLimit
from stanchion.flow.inputs import Output, repeated_ids
from stanchion.flow.retry import MOST_RETRIES
from stanchion.flow.task import Action, Mapper, Task

Branches = Iterator[tuple[str, Sequence[Task]]]
Body = Annotated[Sequence[Task], Mark.VERBATIM, Range(1)]
Tasks = Annotated[Sequence[Task], Mark.VERBATIM]
Concurrent = Annotated[Natural, "How many run at once; 0 is no limit."]
FailFast = Annotated[bool, Mark.VERBATIM, "After a failure, kill what is still running."]
MaxFailures = Annotated[
    Natural | str, Mark.VERBATIM, "Failed items to tolerate: a count, or a share like `2%`."
]

_PERCENTAGE = re.compile(r"(100|\d{1,2}(\.\d+)?) ?%|\d+", re.ASCII)


class Block(Task, kw_only=True):
    """Keys of every block and wait."""

    errors: Annotated[Tasks, "Run after a failure inside; they never repair it."] = ()
    finally_: Annotated[Tasks, "Run after every ending."] = msgspec.field(default=(), name="finally")

    is_wait: ClassVar[bool] = False

    def body(self) -> Branches:
        return iter(())

    def branches(self) -> Branches:
        yield from self.body()
        yield "errors", self.errors
        yield "finally", self.finally_


class ListBlock(Block, kw_only=True):
    tasks: Annotated[Body, "The tasks inside."]

    def body(self) -> Branches:
        yield "tasks", self.tasks


class Sequential(ListBlock, kw_only=True):
    """Runs its tasks in order, up to the first failure."""


class AllowFailure(ListBlock, kw_only=True):
    """Runs its tasks in order; a failure ends the block as WARNING, and the flow goes on."""


class WorkingDirectory(ListBlock, kw_only=True):
    """Runs its tasks in order, with one folder that its scripts share. The folder is removed at the end."""

    input_files: Annotated[
        Mapping[str, str] | None, "Files to create first: text or a file's URI, by name."
    ] = None
    output_files: Annotated[Sequence[str], "Patterns of files to keep, as the output `outputFiles`."] = ()

    unsupported: ClassVar[Mapping[str, str]] = {
        "namespaceFiles": "there are no namespace files; use 'inputFiles'",
        "cache": "the folder is not kept between executions",
    }


class Parallel(ListBlock, kw_only=True):
    """Starts its tasks together. After a failure, nothing further starts."""

    concurrent: Concurrent = 0
    fail_fast: FailFast = False


class Graph(ListBlock, kw_only=True):
    """Runs its tasks along explicit edges: `next`, and the `goto` of error links."""


class DagItem(Model, kw_only=True):
    """A task of a Dag."""

    task: Annotated[Task, "The task itself."]
    depends_on: Annotated[Sequence[str], Mark.VERBATIM, "Tasks that must end well first."] = ()


class Dag(Block, kw_only=True):
    """Runs each task once those that it depends on have ended. After a failure, nothing further starts."""

    tasks: Annotated[Sequence[DagItem], Mark.VERBATIM, Range(1), "Each with what it depends on."]
    concurrent: Concurrent = 0
    fail_fast: FailFast = False

    def body(self) -> Branches:
        yield "tasks", [item.task for item in self.tasks if item.task]


class If(Block, kw_only=True):
    """Runs `then` or `else`. Output: `evaluationResult`."""

    condition: Annotated[str, "Decided once."]
    then: Annotated[Body, "Run if it is true."]
    else_: Annotated[Tasks, "Run if it is false."] = msgspec.field(default=(), name="else")

    def body(self) -> Branches:
        yield "then", self.then
        yield "else", self.else_


class Switch(Block, kw_only=True):
    """Runs the case that `value` names, else `defaults`, else fails with NO_MATCH. Outputs: `value`,
    `defaults`."""

    value: Annotated[str, "Compared as text."]
    cases: Annotated[Mapping[str, Tasks] | None, Mark.VERBATIM, "The tasks for each value."] = None
    defaults: Annotated[Tasks, "Run if no case matches."] = ()

    def body(self) -> Branches:
        for value, tasks in (self.cases or {}).items():
            yield f"cases.{value}", tasks
        yield "defaults", self.defaults

    def objections(self) -> Iterator[Objection]:
        if not any(tasks for _, tasks in self.body()):
            yield "cases", "a Switch needs tasks in 'cases' or 'defaults'"


class Shield(Block, kw_only=True):
    """Wraps one action, and runs `success` or `error` after it. On the error branch its outputs are
    `errorCode` and `errorMessage`; on both, `passInputs` adds `inputs`."""

    task: Annotated[Task, "The action."]
    attempts: Annotated[int, Mark.VERBATIM, Range(0, MOST_RETRIES), "Retries after the first failure."] = 0
    delay: Annotated[Duration, Mark.VERBATIM, "The first wait between attempts."] = 1
    backoff: Annotated[Literal["none", "linear", "exponential"], Mark.VERBATIM, "How the wait grows."] = (
        "none"
    )
    success: Annotated[Tasks, "Run if the action succeeds."] = ()
    error: Annotated[Tasks, "Run if it fails for good."] = ()
    pass_inputs: Annotated[bool, Mark.VERBATIM, "Give the action's rendered keys as `inputs`."] = False

    def body(self) -> Branches:
        yield "task", [self.task] if self.task else []
        yield "success", self.success
        yield "error", self.error

    def objections(self) -> Iterator[Objection]:
        task = self.task
        if not isinstance(task, Action):
            yield "task", f"a Shield cannot wrap {type(task).__name__}: {_why_not_shielded(task)}"
            return
        own = {"retry": "attempts", "onError": "error", "allowFailure": "error", "hold": "error"}
        for key, value in zip(own, (task.retry, task.on_error, task.allow_failure, task.hold), strict=True):
            if value:
                yield f"task.{key}", f"a Shield's task cannot have '{key}': use the Shield's '{own[key]}'"
        if self.retry and not self.success:
            yield "retry", "a Shield retries its task with 'attempts', not 'retry'"
        if task.disabled:
            yield "task.disabled", "a Shield's task cannot be disabled: disable the Shield"


def _why_not_shielded(task: Task) -> str:
    if isinstance(task, Repetition):
        return "running a loop again would repeat its finished items; shield the action inside the loop"
    if isinstance(task, Block) and task.is_wait:
        return "a wait is answered once and cannot be tried again; give it a 'timeout' and 'onError'"
    return "a Shield wraps one action; give a block 'onError' instead"


class Repetition(ListBlock, kw_only=True):
    """A loop."""


class ItemLoop(Repetition, kw_only=True):
    values: Annotated[Any, Mark.TYPED, Mark.ROWS, "A list, JSON text, or the URI of a JSON Lines file."]
    concurrency_limit: Annotated[Natural, "How many items run at once; 0 is no limit."] = 1
    max_failures: MaxFailures = 0
    fail_fast: FailFast = False

    def objections(self) -> Iterator[Objection]:
        if not _PERCENTAGE.fullmatch(str(self.max_failures)):
            yield "maxFailures", "'maxFailures' is a count, or a percentage such as '2%'"


class ForEach(ItemLoop, kw_only=True):
    """Runs its tasks for each value. Their outputs nest by value: `outputs.ID[value]`. Outputs:
    `succeeded`, `failed`, `failures`."""


class Loop(ItemLoop, kw_only=True):
    """Runs its tasks for each value of a list or a map. Inside, `outputs.ID` is the current item's.
    Outputs: `succeeded`, `failed`, `failures`, `iterationCount`, `outputs`."""

    transmit_failed: Annotated[bool, Mark.VERBATIM, "If false, failed items do not affect the loop."] = True
    outputs: Annotated[Sequence[Output], Mark.FIXED, "Rendered after each item."] = ()
    fetch_type: Annotated[Literal["AUTO", "FETCH"], Mark.VERBATIM, "Either keeps `outputs` as values."] = (
        "AUTO"
    )

    def objections(self) -> Iterator[Objection]:
        yield from super().objections()
        for key, value in (("maxFailures", self.max_failures), ("failFast", self.fail_fast)):
            if value and not self.transmit_failed:
                yield (
                    key,
                    f"'{key}' has no effect with 'transmitFailed: false', which tolerates every failure",
                )
        yield from repeated_ids("outputs", self.outputs)


class While(Repetition, kw_only=True):
    """Repeats its tasks while `condition` holds. `retry` runs a failed pass again. Outputs:
    `iterationCount`, `succeeded`, `failed`, `failures`."""

    condition: Annotated[str, "Tested before each pass; it sees `item.index` and `item.previous`."]
    max_iterations: Annotated[Positive, "More passes than this fail with LOOP_LIMIT."] = 10_000
    max_failures: Annotated[Natural, Mark.VERBATIM, "Failed passes to tolerate."] = 0
    error_mapper: Annotated[Mapper, "Reshapes the error of a failed pass."] = None


class CheckFrequency(Model, kw_only=True):
    """How often, and for how long, a LoopUntil checks."""

    interval: Annotated[Duration, "The wait between passes."] = 60
    max_iterations: Annotated[Positive | None, "The most passes."] = None
    max_duration: Annotated[TimeLimit | None, "No pass begins later than this after the first."] = None


class LoopUntil(Repetition, kw_only=True):
    """Runs its tasks, then tests `condition`, and waits and repeats until it holds. Output:
    `iterationCount`."""

    condition: Annotated[str, "Tested after each pass."]
    check_frequency: Annotated[CheckFrequency, "The interval and the limits."] = msgspec.field(
        default_factory=CheckFrequency
    )
    fail_on_max_reached: Annotated[bool, "Fail with LOOP_LIMIT at a limit, rather than end well."] = False

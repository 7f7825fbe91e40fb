"""The people in a rehearsal."""

from typing import Any

from stanchion.core.state import Execution, Run
from stanchion.flow import waits
from stanchion.rehearsal.guessing import stand_in
from stanchion.rehearsal.script import Operation
from stanchion.runtime.engine import Engine


async def operate(engine: Engine, execution_id: str, operation: Operation) -> None:
    """Raises the Refusal that an operator would get."""
    task, item = operation.task, operation.item
    match operation.action:
        case "approve" | "reject":
            approved = operation.action == "approve"
            await engine.answer(execution_id, approved, task_id=task, item=item, wait=False)
        case "resume":
            await engine.resume(execution_id, operation.inputs, task_id=task, item=item, wait=False)
        case "signal":
            await engine.signal(execution_id, operation.name or "", operation.data, wait=False)
        case "skip":
            await engine.skip(execution_id, task or "", output=operation.output, item=item, wait=False)
        case "retry" | "fail":
            await engine.release(execution_id, task, retry=operation.action == "retry", item=item, wait=False)
        case "restart":
            await engine.restart(execution_id, wait=False)
        case "kill":
            await engine.kill(execution_id, wait=False)


def is_for_a_person(run: Run) -> bool:
    """Whether the wait would not simply pass with time."""
    task = run.node.task
    if isinstance(task, waits.Pause):
        return task.pause_duration is None or task.behavior != "RESUME"
    return not isinstance(task, waits.Wait) or task.until is None


async def answer(engine: Engine, execution: Execution, run: Run, approved: bool) -> None:
    """Ends an open wait, with stand-ins for what it asks."""
    task = run.node.task
    target: dict[str, Any] = {"task_id": task.id, "index": run.frame.indexes(), "wait": False}
    if isinstance(task, waits.Approval):
        await engine.answer(execution.id, approved, **target)
    elif run.wait and run.wait.signal:
        await engine.signal(execution.id, run.wait.signal, wait=False)
    else:
        form = task.on_resume if isinstance(task, waits.Pause) else getattr(task, "form", ())
        await engine.resume(
            execution.id, {item.id: stand_in(item) for item in form if item.must_be_given}, **target
        )

"""Building and running the flows that several measurements share."""

import json
from pathlib import Path
from typing import Any

import stanchion
from benchmarks.workloads import Run, expect

Document = dict[str, Any]
FAR_OFF = "2100-01-01T00:00:00Z"


def call(task_id: str, function: str, **arguments: Any) -> Document:
    return {"id": task_id, "type": "Python", "function": f"benchmarks.steps:{function}", "args": arguments}


def step(index: int, failures: int = 0, function: str = "step") -> Document:
    retry = {"retry": {"interval": 0, "maxRetries": failures}} if failures else {}
    return call(f"s{index}", function, index=index, failures=failures) | retry


def flow(flow_id: str, tasks: list[Document], result: str | None = None, **keys: Any) -> Document:
    """`result` is an expression for the flow's one output."""
    outputs = (
        {"outputs": [{"id": "result", "type": "JSON", "value": f"{{{{ {result} }}}}"}]} if result else {}
    )
    return {"id": flow_id, "tasks": tasks, **outputs, **keys}


def chain(steps: int, failures: int = 0, function: str = "step") -> Document:
    tasks = [step(index, failures, function) for index in range(steps)]
    return flow(f"chain_{steps}_{failures}", tasks, f"outputs.s{steps - 1}")


def loop(items: int, task: Document, at_once: int = 1) -> Document:
    values = f"{{{{ range(1, {items}) }}}}"
    each = {"id": "each", "type": "ForEach", "values": values, "concurrencyLimit": at_once, "tasks": [task]}
    return flow(f"loop_{items}", [each], "outputs.each.succeeded")


def load(document: Document) -> stanchion.LoadedFlow:
    return stanchion.loads(json.dumps(document))


def result_of(execution: stanchion.Execution) -> Any:
    if execution.state != "SUCCESS":
        expect((execution.state, execution.error), ("SUCCESS", None), "the execution's end")
    return execution.outputs.get("result")


def runner(engine: stanchion.Engine, document: Document) -> Run:
    loaded = load(document)

    async def run() -> object:
        return result_of(await engine.run(loaded))

    return run


async def save(home: Path, documents: list[Document]) -> None:
    async with stanchion.Engine(home) as engine:
        for document in documents:
            engine.save(load(document))

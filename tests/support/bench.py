"""An engine on which to try an action, with connections and files at hand."""

import json
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

import stanchion

# With one of these as `retry`, the number of attempts shows the class of the error.
IF_TRANSIENT = {"codes": ["transient"], "interval": 0, "maxRetries": 1}
UNLESS_PERMANENT = {"codes": ["*"], "interval": 0, "maxRetries": 1}


@dataclass
class Result:
    """Of the last task that ran."""

    outputs: Any
    error: Any
    attempts: int
    #: Each line's level and message.
    logs: list[tuple[str, str]]
    #: All that a person could see of the execution.
    shown: str
    #: The value of the expression that was asked for.
    read: Any

    @property
    def code(self):
        return self.error and self.error.code

    @property
    def message(self):
        return self.error and self.error.message

    @property
    def payload(self):
        return self.error and self.error.payload


class Bench:
    def __init__(self, folder, base=None, **settings):
        self._folder = folder
        self.settings = replace(base or stanchion.Settings(), home=str(folder / "home"), **settings)
        self._engine = stanchion.Engine(settings=self.settings)

    async def __aenter__(self):
        store = (await self._engine.__aenter__()).store
        self.connections, self.files = store.connections, store.files
        return self

    async def __aexit__(self, *_):
        await self._engine.close()

    async def run(self, *tasks, inputs=None, read=None, others=()):
        """Runs the tasks in turn. Unless it has an id, the last is `task`."""
        ids = [*(f"before{number}" for number in range(1, len(tasks))), "task"]
        flow = {
            "id": "bench",
            "inputs": [{"id": name, "type": "STRING"} for name in inputs or ()],
            "tasks": [{"id": id, **task} for id, task in zip(ids, tasks, strict=True)],
        }
        if read:
            flow["tasks"].append({"id": "read", "type": "End", "outputs": {"value": f"{{{{ {read} }}}}"}})
        return await self.run_flow(self._load(flow), inputs, map(self._load, others))

    async def run_flow(self, flow, inputs=None, others=()):
        execution = await self._engine.run(flow, inputs, others=others)
        last = [run for run in execution.task_runs if run.task_id != "read"][-1]
        shown = json.dumps(execution.document(), ensure_ascii=False)
        logs = [(line.level, line.message) for line in execution.logs if line.task_id == last.task_id]
        read = execution.outputs.get("value")
        return Result(last.outputs, last.error, len(last.attempts), logs, shown, read)

    def _load(self, flow):
        return stanchion.loads(json.dumps(flow), self._folder)

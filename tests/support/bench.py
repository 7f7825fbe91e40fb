"""An engine on which to try an action, with connections and files at hand."""

import json
from dataclasses import dataclass
from typing import Any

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
    #: All that a person could see of the execution.
    shown: str
    #: The value of the expression that was asked for.
    read: Any

    @property
    def code(self):
        return self.error and self.error.code


class Bench:
    def __init__(self, folder, **settings):
        self._folder = folder
        self.settings = stanchion.Settings(home=str(folder / "home"), **settings)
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
        execution = await self._engine.run(self._load(flow), inputs, others=map(self._load, others))
        last = [run for run in execution.task_runs if run.task_id != "read"][-1]
        shown = json.dumps(execution.document(), ensure_ascii=False)
        return Result(last.outputs, last.error, len(last.attempts), shown, execution.outputs.get("value"))

    def _load(self, flow):
        return stanchion.loads(json.dumps(flow), self._folder)

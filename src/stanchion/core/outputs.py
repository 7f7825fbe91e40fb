"""Lazy views of what tasks have produced, so that no step copies an execution's outputs."""

from collections.abc import Iterator, Mapping
from typing import Any

from stanchion.core.plan import Node
from stanchion.core.state import SUCCESS, WARNING, Execution, Frame, Run
from stanchion.expressions import to_text
from stanchion.flow.blocks import ForEach, ItemLoop


def outputs_of(run: Run) -> Mapping[str, Any] | None:
    action = run.node.action
    if run.outputs is None or action is None or action.output_mapper or run.outcome not in (SUCCESS, WARNING):
        return run.outputs
    return run.outputs if run.has_check_outputs else action.with_derived(run.outputs)


def _read(run: Run) -> Any:
    if run.view is not None:
        return run.view
    outputs = outputs_of(run)
    if outputs is None:
        raise KeyError(run.node.id)
    if outputs is not run.outputs:
        run.view = outputs  # so that a derived value is worked out once
    return outputs


class TaskView(Mapping[str, Any]):
    """`outputs`, as seen from one frame. A subclass reads something else of each task run."""

    def __init__(self, execution: Execution, frame: Frame) -> None:
        self.execution, self.frame = execution, frame

    def read(self, run: Run) -> Any:
        return _read(run)

    def __getitem__(self, task_id: str) -> Any:
        execution = self.execution
        node = execution.plan.nodes.get(task_id)
        if node and node.loops:
            return self._in_loops(node)
        if run := execution.root.frame.runs.get(task_id):
            return self.read(run)
        if trial := execution.origin.trial:
            return trial.outputs[task_id]
        raise KeyError(task_id)

    def _in_loops(self, node: Node) -> Any:
        """Starts from the innermost Loop or While item that the reader shares with the task."""
        for frame in self.frame.chain():
            assert frame.loop
            loop = frame.loop.node
            if loop in node.loops and not isinstance(loop.task, ForEach):
                return self.descend(node, frame, len(loop.loops) + 1)
        return self.descend(node, self.execution.root.frame, 0)

    def descend(self, node: Node, frame: Frame, depth: int) -> Any:
        if depth == len(node.loops):
            return self.read(frame.runs[node.id])
        loop = frame.runs[node.loops[depth].id]
        if not loop.frames:
            raise KeyError(node.id)
        if isinstance(loop.node.task, ItemLoop):
            return ByValue(self, node, loop, depth + 1)
        return self.descend(node, next(reversed(loop.frames.values())), depth + 1)

    def __iter__(self) -> Iterator[str]:
        trial = self.execution.origin.trial
        names = dict.fromkeys([*self.execution.plan.nodes, *(trial.outputs if trial else ())])
        return (name for name in names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class StateView(TaskView):
    """`tasks`."""

    def read(self, run: Run) -> Any:
        return {"state": run.state}


class PassView(TaskView):
    """`item.previous`: the outputs of one pass's own tasks."""

    def __iter__(self) -> Iterator[str]:
        assert self.frame.loop
        return (node.id for node in self.frame.loop.node.descendants() if node.id in self)


class ByValue(Mapping[str, Any]):
    """One task's outputs by loop value. Of items with the same value, the reader's own counts, else the last."""

    def __init__(self, view: TaskView, node: Node, loop: Run, depth: int) -> None:
        self.view, self.node, self.loop, self.depth = view, node, loop, depth

    def _positions(self) -> dict[str, list[int]]:
        loop = self.loop
        if loop.positions is None:
            loop.positions = {}
            for index, value in enumerate(loop.items or ()):
                loop.positions.setdefault(to_text(value), []).append(index)
        return loop.positions

    def __getitem__(self, key: Any) -> Any:
        text, frames = to_text(key), self.loop.frames or {}
        own = (
            frame
            for frame in self.view.frame.chain()
            if frame.loop is self.loop and to_text(frame.value) == text
        )
        frame = next(own, None)
        if frame is None:
            started = (frames[index] for index in reversed(self._positions()[text]) if index in frames)
            frame = next(started, None)
        if frame is None:
            raise KeyError(key)
        return self.view.descend(self.node, frame, self.depth)

    def __iter__(self) -> Iterator[str]:
        values = dict.fromkeys(to_text(frame.value) for frame in (self.loop.frames or {}).values())
        return (value for value in values if value in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

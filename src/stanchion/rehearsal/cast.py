"""The flows that take part in a rehearsal, and their tasks by name."""

from collections.abc import Iterator, Sequence
from typing import Any

from stanchion.actions.function import Function
from stanchion.actions.http.action import HttpAction
from stanchion.core.plan import Node, Plan
from stanchion.errors import NotFound, Refusal
from stanchion.flow import waits
from stanchion.flow.loader import LoadedFlow
from stanchion.flow.problems import suggestion
from stanchion.rehearsal.archive import Archive
from stanchion.rehearsal.script import Answer, Script
from stanchion.runtime.catalog import Catalog, system_user


def is_outside(node: Node) -> bool:
    """Whether running it could touch something, so that a rehearsal must stand in for it."""
    return node.action is not None and not node.is_instant and not isinstance(node.action, Function)


def lineage(node: Node) -> Iterator[Node]:
    """The task, the blocks around it from the inside out, and the flow."""
    each: Node | None = node
    while each:
        yield each
        each = each.parent


def refusal_code(task: waits.Waiting) -> list[str]:
    """The codes that a wait can fail with."""
    codes = ["REJECTED"] * isinstance(task, waits.Approval) + ["TIMEOUT"] * (task.timeout is not None)
    return codes + ["PAUSE_EXPIRED"] * (isinstance(task, waits.Pause) and task.behavior == "FAIL")


class Cast:
    """The first flow is the one that is rehearsed. A task of another is named `flow/task`, or by its id alone
    if no other task has that."""

    def __init__(self, flows: Sequence[LoadedFlow], catalog: Catalog, archive: Archive | None) -> None:
        self._archive = archive
        self._recorded: dict[Plan, dict[str, dict[str, Any]]] = {}
        self.plans: dict[tuple[str, str], Plan] = {}
        pending = [*flows, *(archive.listeners() if archive else ())]
        for flow in pending:
            if (flow.namespace, flow.id) not in self.plans:
                catalog.save(flow, system_user())
                self.plans[flow.namespace, flow.id] = plan = catalog.offer(flow)
                for node in plan.nodes.values() if archive else ():
                    for namespace, flow_id in node.task.flows_called():
                        pending += filter(
                            None, [archive and archive.flow(namespace or flow.namespace, flow_id)]
                        )
        self.main = next(iter(self.plans.values()))
        self._plan_of = {node: plan for plan in self.plans.values() for node in plan.nodes.values()}

    def name(self, node: Node) -> str:
        plan = self._plan_of[node]
        return node.id if plan is self.main else f"{plan.flow.id}/{node.id}"

    def node(self, name: str) -> Node:
        if name and name in self.main.nodes:
            return self.main.nodes[name]
        tasks = [(node, plan) for node, plan in self._plan_of.items() if node.id]
        found = [node for node, plan in tasks if name in (node.id, f"{plan.flow.id}/{node.id}")]
        if len(found) > 1:
            raise Refusal(f"several flows have a task '{name}': write {' or '.join(map(self.name, found))}")
        if not found:
            near = suggestion(name, (self.name(node) for node, _ in tasks))
            raise NotFound(f"flow '{self.main.flow.id}' has no task '{name}'{near}")
        return found[0]

    def answers(self, script: Script) -> dict[Node, Sequence[Answer]]:
        """Refuses an answer that its task could not give."""
        resolved: dict[Node, Sequence[Answer]] = {}
        for name, given in script.items():
            node, answers = self.node(name), [given] if isinstance(given, Answer) else given
            if cause := next(filter(None, (_misfit(node, answer) for answer in answers)), None):
                raise Refusal(f"task '{name}' ({type(node.task).__name__}) {cause}")
            resolved[node] = [*resolved.get(node, ()), *answers]
        return resolved

    def recorded(self, node: Node) -> dict[str, Any] | None:
        plan = self._plan_of[node]
        if plan not in self._recorded:
            self._recorded[plan] = self._archive.outputs(plan.flow) if self._archive else {}
        return self._recorded[plan].get(node.id)


def _misfit(node: Node, answer: Answer) -> str | None:
    task, error = node.task, answer.scripted_error
    if isinstance(task, waits.Waiting):
        codes = refusal_code(task)
        if answer.hang or (error and error.code in codes and not answer.takes):
            return None
        return "is a wait, which an operator answers; " + (
            f"it can fail with {' or '.join(codes)}" if codes else "it cannot fail"
        )
    if node.action is None:
        inside = [each.id for each in node.descendants() if each.is_leaf][:5]
        return "makes no call" + (f"; name a task inside it: {', '.join(inside)}" if inside else "")
    if answer.http and not isinstance(task, HttpAction):
        return "gets no HTTP reply; give it 'outputs' or an 'error'"
    if node.is_instant and (answer.hang or answer.crash or answer.takes):
        return "runs inside the engine's commit, so it cannot hang, take time or be interrupted"
    return None

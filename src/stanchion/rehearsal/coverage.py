"""Which of a flow's error links, retry strategies and handlers some rehearsals have used."""

from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from stanchion.core.plan import Node, Plan
from stanchion.flow import blocks
from stanchion.flow.waits import Waiting
from stanchion.rehearsal.cast import lineage
from stanchion.rehearsal.faults import strategy_for
from stanchion.rehearsal.result import Rehearsal

_HANDLERS = ("errors", "finally", "undo", "verify", "error", "afterExecution", "listeners")


class Part(NamedTuple):
    kind: Literal["link", "strategy", "handler"]
    node: Node
    name: str
    #: It matches an error that a block or a wait has by itself, which no script can bring about.
    is_for_own_error: bool = False


def _own_errors(node: Node) -> Iterator[str]:
    """Codes that can arise in the task, or inside it, without any action failing."""
    for each in (node, *node.descendants()):
        task = each.task
        if each.action is None and task.timeout is not None:
            yield "shield_timeout" if isinstance(task, blocks.Shield) else "TIMEOUT"
        if isinstance(task, blocks.Switch) and not task.defaults:
            yield "NO_MATCH"
        if each.is_loop:
            yield "LOOP_LIMIT"
        if isinstance(task, blocks.WorkingDirectory):
            yield from ("WORKING_DIRECTORY_ERROR", "FILE_ERROR")
        if each.run_if or isinstance(
            task, blocks.If | blocks.Switch | blocks.Repetition | blocks.Graph | Waiting
        ):
            yield "EXPRESSION_ERROR"


class Coverage:
    """It goes by ids, so it adds up the rehearsals of one text on any number of stages."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.parts: dict[Hashable, Part] = {}
        self._used: set[Hashable] = set()
        for node in plan.nodes.values():
            if not any(each.disabled for each in lineage(node)):
                self._list(node)

    def _list(self, node: Node) -> None:
        strategies = [each for each in node.policy.strategies if each.key.partition("#")[0] == node.id]
        if not (strategies or node.links or node.branches):
            return
        own = list(_own_errors(node)) if strategies or node.links else []
        is_mapped = any(each.error_mapper and not each.action for each in (node, *node.descendants()))
        linked = {
            node.link_selection.by_selector.get(node.link_selection.selector(code, code == "TIMEOUT") or "")
            for code in own
        }
        for index, link in enumerate(node.links):
            name = f"error link for {', '.join(link.codes)}"
            self.parts[node.id, index] = Part("link", node, name, is_mapped or index in linked)
        for each in strategies:
            name = f"retry strategy for {', '.join(each.written.codes)}"
            is_for_blocks = each.renews or isinstance(node.task, blocks.While)
            named = {*own, "SLA_VIOLATED"}.intersection(each.written.codes)
            self.parts[each.key] = Part("strategy", node, name, is_for_blocks and (is_mapped or bool(named)))
        for branch, nodes in node.branches.items():
            if nodes and branch.partition(".")[0] in _HANDLERS:
                self.parts[node.id, branch] = Part("handler", node, f"'{branch}'")

    def add(self, rehearsal: Rehearsal) -> None:
        used = self._used
        for execution in rehearsal.executions.values():
            for run in execution.runs if execution.plan.flow.digest == self.plan.flow.digest else ():
                node = run.node
                if run.link is not None:
                    used.add((node.id, run.link))
                if node.is_aside and node.parent:
                    used.add((node.parent.id, node.branch))
                if node.policy.strategies:
                    errors = [each.error for each in run.attempts if each.error]
                    if node.parent is None and run.error:
                        errors.append(run.error)
                    for error in errors:
                        if (strategy := strategy_for(node.policy, error)) and (
                            node.parent or strategy.renews
                        ):
                            used.add(strategy.key)
        # A restart clears a run's link, but the task runs on its path remain.
        used.update(
            {
                (key[0], int(key[1][8:]))
                for key in used
                if isinstance(key, tuple) and str(key[1]).startswith("onError.")
            }
        )

    def missed(self) -> list[Part]:
        return [part for key, part in self.parts.items() if key not in self._used]

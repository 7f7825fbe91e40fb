"""Parallel, Dag and Graph: tasks that start when the edges into them allow."""

from collections import deque

from stanchion.core import facts
from stanchion.core.errors import Error
from stanchion.core.lanes import Body, Worst
from stanchion.core.machine import Machine
from stanchion.core.plan import Node, Route
from stanchion.core.scope import RunScope
from stanchion.core.state import BAD, FAILED, Outcome, Phase, Run
from stanchion.errors import Failure
from stanchion.flow.blocks import Dag, Parallel


class Junction:
    """What the edges into one task have brought so far."""

    __slots__ = ("cause", "halted_by", "halted_by_links", "linked", "node", "taken", "unsettled")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.unsettled = 0
        self.taken = False
        #: An error link was taken to it.
        self.linked = False
        self.cause: Error | None = None
        #: The failed tasks that it is downstream of, along normal edges and along error links.
        self.halted_by: set[str] = set()
        self.halted_by_links: set[str] = set()


class GraphBody(Body):
    def __init__(self, machine: Machine, run: Run) -> None:
        super().__init__(machine, run)
        task = run.node.task
        #: Unlike a Graph, these start nothing more after a failure.
        self.fan = task if isinstance(task, Parallel | Dag) else None
        self.limit: int | None = None
        self.routes = run.node.routes
        self.junctions = {node.id: Junction(node) for node in run.node.branches["tasks"]}
        for routes in self.routes.values():
            for route in routes:
                self.junctions[route.target].unsettled += 1
        #: Tasks whose edges are all settled; those of them that may start; those that have ended.
        self.arrived = deque(junction for junction in self.junctions.values() if not junction.unsettled)
        self.startable: deque[Junction] = deque()
        self.ended: deque[Junction] = deque()
        for junction in self.arrived:
            junction.taken = True
        self.running = 0
        self.worst = Worst()
        #: For each failed task, the target of the error link that it took; and all that such a target leads to.
        self.diverted: dict[str, str] = {}
        self.reachable: dict[str, set[str]] = {}

    def settled(self, run: Run) -> None:
        self.running -= 1
        self.ended.append(self.junctions[run.node.id])

    def step(self) -> Outcome | None:
        machine, run = self.machine, self.run
        if self.limit is None:
            self.limit = (
                machine.evaluate(run, "concurrent", run.node.property("concurrent")) if self.fan else 0
            )
        while self.arrived or self.ended:
            if self.arrived:
                self._arrive(self.arrived.popleft())
            else:
                self._leave(self.ended[0])  # may be abandoned for an errand, so it is removed afterwards
                self.ended.popleft()
        if self.fan and self.worst.is_bad:
            if self.fan.fail_fast:
                self.fail_fast()
        elif not self.stopped:
            while self.startable and not 0 < self.limit <= self.running:
                junction = self.startable.popleft()
                self._adopt(machine.open(junction.node, run, run.frame), junction)
        return None if self.running else self.worst.outcome

    def _adopt(self, child: Run, junction: Junction) -> None:
        self.running += 1
        self.machine.adopt(child, self, junction.cause or self.run.cause)

    def _arrive(self, junction: Junction) -> None:
        name = junction.node.id
        # A recovery task that several tasks share still runs for the one whose link was taken.
        failures = junction.halted_by if junction.linked else junction.halted_by | junction.halted_by_links
        failures = {failed for failed in failures if not self._is_spared(name, failed)}
        child = self.run.frame.runs.get(name)
        if failures or not (junction.taken or child):
            self._follow(junction, [], failures)
        elif child and child.phase is not Phase.SETTLED:
            self._adopt(child, junction)
        elif child or junction.node.disabled:
            self.ended.append(junction)
        else:
            self.startable.append(junction)

    def _is_spared(self, name: str, failed: str) -> bool:
        target = self.diverted.get(failed)
        if target is None or target == name:
            return target == name
        if target not in self.reachable:
            self.reachable[target] = self.run.node.reachable([target])
        return name in self.reachable[target]

    def _leave(self, junction: Junction) -> None:
        name = junction.node.id
        child, routes = self.run.frame.runs.get(name), self.routes[name]
        if child:
            self.worst.add(child.result, child.leaving, child.order)
            if child.result in BAD:
                self._follow(junction, [], {name})
                return
            if links := [route for route in routes if route.link is not None and route.link == child.link]:
                self.diverted[name] = links[0].target
                self._follow(junction, links, {name}, child.error)
                return
        try:
            taken = self._normal_edges(junction, routes)
        except Failure as failure:
            self.worst.add(
                FAILED, self.machine.own_error(self.run, failure), self.machine.execution.endings + 1
            )
            self._follow(junction, [], {name})
        else:
            self._follow(junction, taken, set())

    def _normal_edges(self, junction: Junction, routes: list[Route]) -> list[Route]:
        machine, run, name = self.machine, self.run, junction.node.id

        def holding(scope: RunScope) -> list[str]:
            scope.cause = junction.cause or run.cause
            return [route.target for route in routes if route.when and route.when.holds(scope)]

        if name not in (run.taken or ()) and not self.stopped and any(route.when for route in routes):
            machine.record(facts.Routed(run.number, name, machine.evaluate(run, f"when {name}", holding)))
        held = set((run.taken or {}).get(name, ()))
        return [route for route in routes if route.link is None and (not route.when or route.target in held)]

    def _follow(
        self, source: Junction, taken: list[Route], failures: set[str], error: Error | None = None
    ) -> None:
        chosen = set(taken)
        for route in self.routes[source.node.id]:
            target = self.junctions[route.target]
            if route in chosen:
                target.taken = True
                if route.link is not None and not target.linked:
                    target.linked, target.cause = True, error
                target.cause = target.cause or source.cause
            (target.halted_by if route.link is None else target.halted_by_links).update(failures)
            target.unsettled -= 1
            if not target.unsettled:
                self.arrived.append(target)

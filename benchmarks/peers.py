"""The `peers` suite: five workloads on Stanchion, DBOS, Restate and Temporal."""

import sys
from statistics import median
from typing import NamedTuple

from benchmarks.harness import chart, report
from benchmarks.harness.contenders import DBOS, NEW_PROCESS, RESTATE, STANCHION, TEMPORAL, Contender, version
from benchmarks.harness.report import TIMES, at_least
from benchmarks.harness.tools import Unavailable

ROUNDS = 3


class Workload(NamedTuple):
    unit: str
    #: How many times better than the fastest peer Stanchion means to be.
    lead: float

    @property
    def is_rate(self) -> bool:
        return self.unit.endswith("/s")

    def merit(self, samples: list[float]) -> float:
        return median(samples) if self.is_rate else 1 / median(samples)


WORKLOADS = {
    "chain": Workload("steps/s", 3),
    "many": Workload("steps/s", 3),
    "storm": Workload("attempts/s", 8),
    "latency": Workload("ms", 3),
    NEW_PROCESS: Workload("s", 1),
}


class Result(NamedTuple):
    mode: str
    samples: list[float]


#: One engine's results, by workload.
Results = dict[str, Result]


class Entrant:
    """An engine's first mode runs in every round. Another goes on only where it is ahead."""

    def __init__(self, contender: Contender, names: list[str]) -> None:
        self.contender = contender
        self._running = {name: [Result(mode, []) for mode in contender.modes] for name in names}

    def take_turn(self) -> None:
        for mode in self.contender.modes:
            due = {
                name: each for name, results in self._running.items() for each in results if each.mode == mode
            }
            if due:
                print(f"{self.contender.name} ({mode}): {', '.join(due)}", file=sys.stderr)
                for name, value in self.contender.measure(mode, list(due)).items():
                    due[name].samples.append(value)

    def drop_slower_modes(self) -> None:
        for name, fastest in self.fastest().items():
            first, *others = self._running[name]
            self._running[name] = [first, *(each for each in others if each is fastest)]

    def fastest(self) -> Results:
        return {
            name: max(results, key=lambda each: WORKLOADS[name].merit(each.samples))
            for name, results in self._running.items()
        }


def _row(name: str, results: dict[Contender, Results]) -> list[str]:
    workload, samples = WORKLOADS[name], [each[name].samples for each in results.values()]
    ours, *theirs = map(workload.merit, samples)
    goal, lead = at_least(workload.lead), ours / max(theirs) if theirs else None
    return [
        f"`{name}`, {workload.unit}",
        *map(report.summary, samples),
        report.summary([lead], TIMES) if lead else "",
        goal.describe(TIMES),
        goal.verdict(lead) if lead else "",
    ]


def _modes(contender: Contender, results: Results) -> str:
    uses: dict[str, list[str]] = {}
    for name, result in results.items():
        uses.setdefault(result.mode, []).append(f"`{name}`")
    listed = "; ".join(f"{mode} for {', '.join(names)}" for mode, names in uses.items())
    return f"{contender.name}'s faster mode: {listed}."


def _draw(results: dict[Contender, Results]) -> None:
    chart.draw(
        {
            f"{name}: {workload.unit}, {'more' if workload.is_rate else 'less'} is better": {
                contender.name: median(each[name].samples) for contender, each in results.items()
            }
            for name, workload in WORKLOADS.items()
        }
    )


def run(names: list[str], rounds: int | None, write: bool) -> None:
    rounds = rounds or ROUNDS
    entrants = [Entrant(STANCHION, names)]
    versions, notes = [], [f"Rounds: {rounds}."]
    for peer in (DBOS, RESTATE, TEMPORAL):
        try:
            versions.append(version(peer))
            entrants.append(Entrant(peer, names))
        except Unavailable as reason:
            notes.append(f"**{peer.name} was left out**: {reason}.")
    for _ in range(rounds):
        for entrant in entrants:
            entrant.take_turn()
            entrant.drop_slower_modes()
    results = {entrant.contender: entrant.fastest() for entrant in entrants}
    notes += [_modes(contender, each) for contender, each in results.items() if len(contender.modes) > 1]
    heading = ["Workload", *(contender.name for contender in results), "Lead", "Goal", "Met"]
    table = report.table(heading, (_row(name, results) for name in names))
    text = f"{table}\n\n{report.conditions(versions, notes)}"
    print(f"\n{text}\n", flush=True)
    if write:
        _draw(results)
        report.write_section("peers", f"![The medians of the table below]({chart.CHART.name})\n\n{text}")

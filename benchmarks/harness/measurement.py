"""How a measurement of the `wide` suite is declared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from benchmarks.harness.report import Goal
from benchmarks.workloads import Figures


class Row(NamedTuple):
    label: str
    #: The name of the figure that it shows.
    figure: str
    unit: str
    goal: Goal
    #: Other figures that explain it, as `{name}` in a text.
    detail: str = ""


class Measurement(NamedTuple):
    name: str
    #: One round. It raises if the engine's results are wrong.
    measure: Callable[[], Figures]
    rows: Sequence[Row]
    rounds: int = 3
    #: Of the other programs that take part.
    versions: Callable[[], list[str]] = list

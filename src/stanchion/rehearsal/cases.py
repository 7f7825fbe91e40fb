"""Test files: finding them, reading them and running their tests."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from stanchion import loading
from stanchion.errors import Refusal
from stanchion.flow.document import parse, read_text
from stanchion.flow.fields import Model, Range
from stanchion.flow.loader import LoadedFlow
from stanchion.flow.models import fields_of
from stanchion.flow.problems import FlowError, Problem
from stanchion.flow.shapes import Reading
from stanchion.rehearsal.blocking import on_stage
from stanchion.rehearsal.coverage import Coverage
from stanchion.rehearsal.expectations import Expected, differences
from stanchion.rehearsal.result import Note
from stanchion.rehearsal.script import Scenario
from stanchion.rehearsal.stage import Stage
from stanchion.rehearsal.timeline import Event, timeline
from stanchion.settings import Settings

SUFFIXES = (".test.yaml", ".test.yml")
_OTHERS_FOLDERS = ("node_modules", "__pycache__", "site-packages")


class Case(Scenario, kw_only=True):
    name: Annotated[str, Range(1)]
    expect: Expected


class CaseFile(Model, kw_only=True):
    #: Files relative to this one; by default its own name without `.test`. The first flow is the one tested.
    flow: str | Annotated[Sequence[str], Range(1)] | None = None
    tests: Annotated[Sequence[Case], Range(1)]


@dataclass
class Suite:
    path: Path
    flows: list[LoadedFlow]
    cases: Sequence[Case]


@dataclass
class Result:
    path: Path
    name: str
    seconds: float = 0
    #: Empty if it passed.
    differences: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    timeline: list[Event] = field(default_factory=list)


def find(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(
                name for name in folders if not name.startswith(".") and name not in _OTHERS_FOLDERS
            )
            yield from (Path(parent, name) for name in sorted(names) if name.endswith(SUFFIXES))


def load_suite(path: Path, settings: Settings) -> Suite:
    documents = parse(read_text(path, settings), str(path), settings)
    if len(documents) != 1 or not isinstance(documents[0].data, dict) or "tasks" in documents[0].data:
        raise FlowError([Problem(str(path), 1, 1, "a test file is one mapping, with 'flow' and 'tests'")])
    (document,), reading = documents, Reading()
    written: CaseFile = fields_of(CaseFile).build(
        document.data, (), reading, templated=False, owner="a test file"
    )
    if reading.problems or document.problems:
        raise FlowError([*document.problems, *(document.problem(*each) for each in reading.problems)])
    if written.flow is None and ".test." not in path.name:
        raise FlowError(
            [document.problem((), "a test file needs 'flow', unless it is named after that file")]
        )
    names = written.flow or path.name.replace(".test.", ".")
    files = [path.parent / name for name in ([names] if isinstance(names, str) else names)]
    return Suite(path, loading.load_all(files, settings), written.tests)


def run_suite(suite: Suite, settings: Settings, coverage: dict[str, Coverage]) -> list[Result]:
    """`coverage` is added to, by the digest of the flow. The real store plays no part."""

    async def run(stage: Stage, case: Case) -> Result:
        result, began = Result(suite.path, case.name), time.monotonic()
        try:
            rehearsal = await stage.play(case)
            result.differences = list(differences(case.expect, rehearsal))
        except Refusal as refusal:
            result.differences = str(refusal).splitlines()
        else:
            result.notes, result.timeline = rehearsal.notes, timeline(rehearsal) if result.differences else []
            coverage[suite.flows[0].digest].add(rehearsal)
        result.seconds = time.monotonic() - began
        return result

    async def run_all(stage: Stage) -> list[Result]:
        coverage.setdefault(suite.flows[0].digest, Coverage(stage.cast.main))
        return [await run(stage, case) for case in suite.cases]

    return on_stage(suite.flows, run_all, settings=settings)

"""Short ways to write a flow and to look at its execution."""

import re
from datetime import datetime
from itertools import pairwise
from textwrap import dedent

import stanchion


def load_flow(text, folder=None):
    text = dedent(text)
    return stanchion.loads(text if re.search(r"^id:", text, re.MULTILINE) else f"id: main\n{text}", folder)


def runs_of(execution, task_id):
    return [run for run in execution.task_runs if run.task_id == task_id]


def task(execution, task_id):
    (run,) = runs_of(execution, task_id)
    return run


def states(execution):
    """By task id, in the order of starting. Of a loop's runs, the last counts."""
    return {run.task_id: run.state for run in execution.task_runs}


def messages(execution, level=None):
    return [line.message for line in execution.logs if level in (None, line.level)]


def decisions(execution, task_id):
    return [attempt.decision for attempt in task(execution, task_id).attempts]


def delays(execution, task_id):
    """The wait that was decided after each failed attempt but the last, in seconds."""
    moment = datetime.fromisoformat
    pairs = pairwise(task(execution, task_id).attempts)
    return [
        round((moment(earlier.retry_at) - moment(earlier.ended_at)).total_seconds(), 2)
        for earlier, _ in pairs
    ]

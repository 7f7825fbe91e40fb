"""Functions that are passed to a flow directly."""

import os
import subprocess
import sys
import threading

import stanchion
from stanchion.actions.python import Python
from stanchion.flow.definition import Flow

SCRIPT = """
import os, stanchion
from stanchion.actions.python import Python
from stanchion.flow.definition import Flow

print("started")
RATE = 3

def tripled(n):
    return n * RATE

def adder(n):
    return lambda m: n + m

async def here():
    return os.getpid() == PID

PID = os.getpid()
calls = [(tripled, [2]), (adder(1), [1]), (adder(5), [1]), (here, []), (lambda: os.getpid() == PID, [])]
tasks = [Python(id=f"t{i}", function=function, args=args) for i, (function, args) in enumerate(calls)]
execution = stanchion.run(Flow(id="direct", tasks=tasks))
print(*[run.outputs["value"] for run in execution.task_runs])
"""


def run_script(folder, *arguments):
    (folder / "job.py").write_text(SCRIPT)
    environment = {**os.environ, "STANCHION_HOME": str(folder / "home")}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("started\n6 2 6 True False\n", "")


def test_a_plain_script_needs_no_main_guard(tmp_path):
    run_script(tmp_path, "job.py")


def test_a_module_may_run_its_flow_while_it_is_imported(tmp_path):
    run_script(tmp_path, "-c", "import job")


async def test_a_function_that_cannot_travel_says_what_to_do(tmp_path):
    lock = threading.Lock()
    async with stanchion.Engine(home=tmp_path) as engine:
        execution = await engine.run(
            Flow(id="locked", tasks=[Python(id="a", function=lambda: lock.locked())])
        )
    assert execution.error.code == "FUNCTION_NOT_SENDABLE"
    assert "isolation: thread" in execution.error.message

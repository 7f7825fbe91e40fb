"""What it costs to start, to load a flow, to wait and to keep a step."""

import asyncio
import gc
import os
import time
from pathlib import Path

import yaml

import stanchion
from benchmarks import flows
from benchmarks.harness.measurement import Measurement, Row
from benchmarks.harness.processes import MIB, STANCHION, in_new_process, resident_bytes, scratch, timed
from benchmarks.harness.report import at_most
from benchmarks.workloads import SHAPES, Figures, expect, time_runs

THREE_TASKS = """
id: three
tasks:
  - {id: first, type: Return, format: Hello}
  - {id: second, type: Return, format: "{{ outputs.first.value }}, world"}
  - {id: third, type: Log, message: "{{ outputs.second.value }}"}
"""


def command_line() -> Figures:
    with scratch() as home:
        path = home / "three.yaml"
        path.write_text(THREE_TASKS)
        first, second = (timed([STANCHION, "run", path], STANCHION_HOME=str(home)) for _ in range(2))
    expect("Hello, world" in second.output, True, "that the last task's line is shown")
    return {"seconds": second.seconds, "first": first.seconds, "mib": second.peak_bytes / MIB}


async def load_flow(path: str, tasks: int) -> Figures:
    flows.load(flows.chain(1))  # imports are part of `cli`, not of this
    started = time.perf_counter()
    flow = stanchion.load(path)
    seconds = time.perf_counter() - started
    expect(len(flow.definition.tasks), tasks, "the number of tasks")
    return {"seconds": seconds}


def loading(count: int = 1000) -> Figures:
    tasks = [
        {
            "id": f"s{index}",
            "type": "Http",
            "method": "POST",
            "uri": f"{{{{ inputs.base }}}}/devices/{index}",
            "json": {"after": f"{{{{ outputs.s{index - 1}.data.id | upper }}}}" if index else None},
            "retry": [{"codes": ["HTTP_503"], "interval": "PT30S", "maxRetries": 3}],
        }
        for index in range(count)
    ]
    with scratch() as folder:
        path = folder / "long.yaml"
        path.write_text(yaml.safe_dump(flows.flow("long", tasks, inputs=[{"id": "base", "type": "STRING"}])))
        return in_new_process(load_flow, path, count)


async def waiting_memory(warm_up: int = 25_000, measured: int = 25_000, at_once: int = 100) -> Figures:
    """The first ones fill the database's cache, which is bounded, and so is no cost of each execution."""
    flow = flows.load(
        flows.flow("waits", [flows.step(0), {"id": "wait", "type": "Wait", "until": flows.FAR_OFF}])
    )
    async with stanchion.Engine() as engine:

        async def memory_after(count: int) -> int:
            for _ in range(count // at_once):
                await asyncio.gather(*(engine.run(flow, wait=False) for _ in range(at_once)))
            while engine.executions(stanchion.Search(states=["CREATED", "RUNNING"], limit=1)):
                await asyncio.sleep(0.01)
            gc.collect()
            return resident_bytes(os.getpid())

        before, after = await memory_after(warm_up), await memory_after(measured)
        waiting = engine.store.executions.count(stanchion.Search(states=["PAUSED"]))
    expect(waiting, warm_up + measured, "the number of waiting executions")
    return {"kib": (after - before) / measured / 1024}


async def fill(home: str, workload: str) -> int:
    """Gives the number of steps that it ran."""
    shape = SHAPES[workload]
    async with stanchion.Engine(home) as engine:
        timing = await time_runs(flows.runner(engine, flows.chain(shape.steps)), shape)
    return len(timing.each) * shape.steps


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def disk() -> Figures:
    with scratch() as home:
        in_new_process(fill, home, "latency")
        before = _bytes_in(home)
        steps = in_new_process(fill, home, "many")
        return {"bytes": (_bytes_in(home) - before) / steps}


MEASUREMENTS = [
    Measurement(
        "cli",
        command_line,
        [
            Row(
                "`stanchion run`, three tasks: time",
                "seconds",
                "s",
                at_most(0.2),
                "{first} s with a new store",
            ),
            Row("`stanchion run`, three tasks: peak memory", "mib", "MiB", at_most(60)),
        ],
    ),
    Measurement(
        "load", loading, [Row("Loading and validating 1,000 Http tasks", "seconds", "s", at_most(0.3))]
    ),
    Measurement(
        "waiting",
        lambda: in_new_process(waiting_memory),
        [Row("Memory for each waiting execution", "kib", "KiB", at_most(0.5))],
        rounds=1,
    ),
    Measurement(
        "disk", disk, [Row("Disk for each step of `many`", "bytes", "bytes", at_most(300))], rounds=1
    ),
]

"""The server on a store that holds very many executions."""

import asyncio
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import aiohttp

import stanchion
from benchmarks import flows
from benchmarks.harness.measurement import Measurement, Row
from benchmarks.harness.processes import MIB, PATIENCE, cpu_seconds, resident_bytes, scratch
from benchmarks.harness.report import at_most
from benchmarks.harness.serving import admin_token, serving
from benchmarks.wide.seeding import multiply
from benchmarks.workloads import Figures, expect
from stanchion.runtime.clock import Clock

MILLION = 1_000_000
ORIGINALS = 100
TIMERS = 10_000
PAGE = 50
WAITER = flows.flow(
    "waiter",
    [
        {"id": "wait", "type": "Wait", "until": "{{ inputs.until }}"},
        flows.call("wake", "lateness", due="{{ inputs.due }}"),
    ],
    "outputs.wake.value",
    inputs=[{"id": "until", "type": "STRING"}, {"id": "due", "type": "FLOAT"}],
)


async def _count(home: Path, state: str) -> int:
    async with stanchion.Engine(home) as engine:
        return engine.store.executions.count(stanchion.Search(states=[state]))


async def _seed_timers(home: Path, total: int, first_due: float) -> None:
    """They are due within one second. They begin an hour ago, so they wait in the store and not in memory."""
    clock, flow = Clock(), flows.load(WAITER)
    clock.now = lambda: time.time() - 3600
    async with stanchion.Engine(home, clock=clock) as engine:
        for number in range(ORIGINALS):
            due = first_due + number / ORIGINALS
            await engine.run(
                flow, {"until": datetime.fromtimestamp(due, UTC).isoformat(), "due": due}, wait=False
            )
    multiply(home, total)
    expect(await _count(home, "PAUSED"), total, "the number of waiting executions")


def idle_timers(seconds: float = 5) -> Figures:
    with scratch() as home:
        asyncio.run(_seed_timers(home, MILLION, time.time() + 86_400))
        with serving(home) as server:
            pid = server.process.pid
            time.sleep(1)
            before = cpu_seconds(pid)
            time.sleep(seconds)
            cpu, memory = cpu_seconds(pid) - before, resident_bytes(pid)
        expect(asyncio.run(_count(home, "PAUSED")), MILLION, "the number of executions that still wait")
    return {"ready": server.seconds_to_ready, "cpu": 100 * cpu / seconds, "mib": memory / MIB}


async def due_timers(notice: float = 6) -> Figures:
    with scratch() as home:
        first_due = time.time() + notice
        await _seed_timers(home, TIMERS, first_due)
        with serving(home):
            expect(time.time() < first_due, True, "that the server is ready before the first timer is due")
            async with stanchion.Engine(home) as engine:
                await settle(engine)
                late = [flows.result_of(engine.get(each.id)) for each in engine.executions()]
    expect((len(late), min(late) > -0.001), (TIMERS, True), "that all woke, and none early")
    return {"worst": max(late), "median": median(late)}


async def settle(engine: stanchion.Engine) -> None:
    """Watches until the server has ended every execution."""
    async with asyncio.timeout(PATIENCE):
        while engine.executions(stanchion.Search(states=["CREATED", "RUNNING", "PAUSED"], limit=1)):
            await asyncio.sleep(0.2)


async def _seed_history(home: Path) -> str:
    """Ten flows in two namespaces, one of which fails. Gives the id of one more execution, of a rare flow."""
    failing = [flows.step(0), {"id": "fail", "type": "Fail", "errorCode": "NO_CAPACITY"}]
    documents = [
        flows.flow(f"flow{n}", flows.chain(3)["tasks"] if n else failing, namespace=f"team{n % 2}")
        for n in range(10)
    ]
    async with stanchion.Engine(home) as engine:
        for flow in [*map(flows.load, documents)] * (ORIGINALS // len(documents)):
            await engine.run(flow, labels={"customer": "common"})
    multiply(home, MILLION)
    expect(await _count(home, "SUCCESS") + await _count(home, "FAILED"), MILLION, "the number of executions")
    async with stanchion.Engine(home) as engine:
        return (
            await engine.run(flows.load(flows.flow("rare", [flows.step(0)])), labels={"customer": "rare"})
        ).id


async def history() -> Figures:
    with scratch() as home:
        rare = await _seed_history(home)
        headers = {"Authorization": f"Bearer {admin_token(home)}"}
        with serving(home) as server:
            async with aiohttp.ClientSession(server.url, headers=headers, raise_for_status=True) as http:

                async def get(path: str, **query: str | int) -> tuple[flows.Document, float]:
                    samples = []
                    for _ in range(5):
                        started = time.perf_counter()
                        async with http.get(f"/api/v1/executions{path}", params=query) as reply:
                            document = await reply.json()
                        samples.append((time.perf_counter() - started) * 1000)
                    return document, median(samples)

                async def listing(rows: int, **query: str) -> float:
                    page, milliseconds = await get("", limit=PAGE, **query)
                    expect(len(page["items"]), rows, f"the length of the list for {query}")
                    return milliseconds

                detail, milliseconds = await get(f"/{rare}")
                expect((detail["id"], detail["state"]), (rare, "SUCCESS"), "the execution")
                lists = {
                    "newest": await listing(PAGE),
                    "state": await listing(PAGE, state="FAILED"),
                    "code": await listing(PAGE, errorCode="NO_CAPACITY"),
                    "namespace": await listing(PAGE, namespace="team1"),
                    "flow": await listing(1, flowId="rare"),
                }
                label = await listing(1, labels="customer:rare")
    return lists | {"list": max(lists.values()), "label": label, "detail": milliseconds}


MEASUREMENTS = [
    Measurement(
        "idle-timers",
        idle_timers,
        [
            Row("1,000,000 waiting on timers: from start to ready", "ready", "s", at_most(2)),
            Row("1,000,000 waiting on timers: idle CPU", "cpu", "%", at_most(1), "{mib} MiB in memory"),
        ],
        rounds=1,
    ),
    Measurement(
        "due-timers",
        lambda: asyncio.run(due_timers()),
        [
            Row(
                "10,000 timers due in one second: the longest delay",
                "worst",
                "s",
                at_most(2),
                "median {median} s",
            )
        ],
        rounds=1,
    ),
    Measurement(
        "history",
        lambda: asyncio.run(history()),
        [
            Row(
                "1,000,000 stored: the slowest list",
                "list",
                "ms",
                at_most(50),
                "newest {newest}; by state {state}, error code {code}, namespace {namespace}, flow {flow}",
            ),
            Row("1,000,000 stored: a list by a label that only one has", "label", "ms", at_most(50)),
            Row("1,000,000 stored: one execution", "detail", "ms", at_most(50)),
        ],
        rounds=1,
    ),
]

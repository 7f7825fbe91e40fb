"""A service is down for a minute under executions that retry every second: with a breaker, and without."""

import asyncio
import json
import time
from bisect import bisect_left
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import aiohttp
from aiohttp import web

import stanchion
from benchmarks import wide
from benchmarks.harness import report
from benchmarks.harness.measurement import Row
from benchmarks.harness.plot import draw_counts
from benchmarks.harness.processes import await_port, calling, free_ports, in_new_process, running
from benchmarks.harness.report import TIMES, at_least, at_most
from benchmarks.workloads import Figures

EXECUTIONS, OUTAGE, RATE_LIMIT = 2000, 60, 200
LIMITS = {"breaker": {"failures": 5, "cooldown": "5s"}, "rateLimit": f"{RATE_LIMIT}/s"}
PAGE = report.PAGE.with_name("outages.md")


class Arm(NamedTuple):
    succeeded: int
    #: As the service saw them: when each call came, in seconds from the first; and what it wrote.
    calls: list[float]
    writes: list[int]

    @property
    def calls_in_outage(self) -> int:
        return bisect_left(self.calls, OUTAGE)

    @property
    def busiest_second(self) -> int:
        """Of all the spans of one second, wherever they begin."""
        return max(bisect_left(self.calls, at + 1) - index for index, at in enumerate(self.calls))


async def serve(port: int) -> None:
    """It is down from its first call, and does not recognise a repeated write."""
    arrivals: list[float] = []
    writes: list[int] = []

    async def write(request: web.Request) -> web.Response:
        arrivals.append(time.monotonic())
        if arrivals[-1] - arrivals[0] < OUTAGE:
            return web.Response(status=503)
        writes.append(int(request.match_info["number"]))
        return web.Response()

    async def tell(_: web.Request) -> web.Response:
        return web.json_response([[at - arrivals[0] for at in arrivals], writes])

    app = web.Application()
    app.add_routes([web.post("/{number}", write), web.get("/", tell)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=EXECUTIONS).start()
    await asyncio.Event().wait()


async def drive(url: str, limits: dict[str, Any] | None) -> Arm:
    task = {
        "id": "write",
        "type": "Http",
        "method": "POST",
        "uri": url + "/{{ inputs.number }}",
        "retry": {"codes": ["transient"], "interval": 1, "maxRetries": 1000},
    }
    flow = {"id": "outage", "inputs": [{"id": "number", "type": "INT"}], "tasks": [task]}
    if limits:
        flow |= {"dependencies": {"service": limits}, "tasks": [task | {"dependency": "service"}]}
    loaded = stanchion.loads(json.dumps(flow))
    async with stanchion.Engine() as engine:
        ended = await asyncio.gather(
            *(engine.run(loaded, {"number": number}) for number in range(EXECUTIONS))
        )
    async with aiohttp.ClientSession() as http, http.get(url) as response:
        return Arm(sum(each.state == "SUCCESS" for each in ended), *await response.json())


def _arm(port: int, limits: dict[str, Any] | None) -> Arm:
    with running(calling(serve, port)) as service:
        await_port(service, port)
        return Arm(*in_new_process(drive, f"http://127.0.0.1:{port}", limits))


def _both_arms() -> tuple[Arm, Arm]:
    """Each has its own engine and service. Sharing the cores can only slow the one without a breaker during
    the outage, as the other is then idle, so it does not flatter the ratio."""
    with ThreadPoolExecutor() as threads:
        guarded, bare = threads.map(_arm, free_ports(2), (LIMITS, None))
    return guarded, bare


def _figures(guarded: Arm, bare: Arm) -> Figures:
    return {
        "ratio": bare.calls_in_outage / guarded.calls_in_outage,
        "guarded": guarded.calls_in_outage,
        "bare": bare.calls_in_outage,
        "succeeded": guarded.succeeded,
        "recovery": guarded.calls[-1] - OUTAGE,
        "repeated": len(guarded.writes) - len(set(guarded.writes)),
        "writes": len(guarded.writes),
        "peak": guarded.busiest_second,
        "bare_peak": bare.busiest_second,
    }


ROWS = [
    Row("Fewer calls during the outage", "ratio", TIMES, at_least(50), "{guarded} calls against {bare}"),
    Row(
        "Executions that succeed",
        "succeeded",
        "",
        at_least(EXECUTIONS),
        "The last {recovery} s after the outage",
    ),
    Row("Writes made twice", "repeated", "", at_most(0), "Of {writes}"),
    Row("Most calls in any one second", "peak", "", at_most(RATE_LIMIT), "{bare_peak} without limits"),
]


def run(rounds: int | None, write: bool) -> None:
    measured = [_both_arms() for _ in range(rounds or 1)]
    rows = wide.rows_of(ROWS, [_figures(*arms) for arms in measured])
    text = f"{report.table(wide.HEADING, rows)}\n\n{report.conditions([], [])}"
    print(f"\n{text}\n", flush=True)
    if write:
        report.write_section("outage", text, PAGE)
        guarded, bare = (Counter(map(int, arm.calls)) for arm in measured[-1])
        lines = {"With a breaker and a rate limit": guarded, "Retries alone": bare}
        plot = draw_counts("Calls that reach the service each second", lines, "The service is down", OUTAGE)
        PAGE.with_suffix(".svg").write_text(plot, encoding="utf-8")

"""Rates through other stores, entrances and actions than those of the `peers` suite."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
from aiohttp import web

import stanchion
from benchmarks import flows
from benchmarks.harness import postgres
from benchmarks.harness.contenders import DBOS, RESTATE, STANCHION, Contender, version
from benchmarks.harness.measurement import Measurement, Row
from benchmarks.harness.processes import await_port, calling, free_ports, in_new_process, running, scratch
from benchmarks.harness.report import TIMES, at_least, at_most
from benchmarks.harness.serving import admin_token, serving
from benchmarks.workloads import SHAPES, Figures, Run, Shape, step_result, time_runs, warm_then_time

MANY, STORM = SHAPES["many"], SHAPES["storm"]
MAPPER = "(error: StepError) => ({ code: 'MAPPED', message: `${error.code}: ${error.message}` })"


def _rates(ours: float, theirs: float) -> Figures:
    return {"ours": ours, "theirs": theirs, "ratio": ours / theirs}


def _many_beside(ours: Contender, theirs: Contender, our_mode: str = "async def") -> Figures:
    rate = ours.measure(our_mode, ["many"])["many"]
    return _rates(rate, max(theirs.measure(mode, ["many"])["many"] for mode in theirs.modes))


def on_postgres() -> Figures:
    return _many_beside(*(each._replace(store=postgres.durable_database) for each in (STANCHION, DBOS)))


@contextmanager
def _rest_server() -> Iterator[str]:
    with scratch() as home:
        asyncio.run(flows.save(home, [flows.chain(1), flows.chain(MANY.steps)]))
        token = admin_token(home)
        with serving(home) as server:
            yield f"{server.url} {token}"


def through_rest() -> Figures:
    return _many_beside(STANCHION._replace(module="stanchion_rest", store=_rest_server), RESTATE)


def in_workers() -> Figures:
    return _many_beside(STANCHION, DBOS._replace(modes=("def",)), "def")


async def serve_steps(port: int) -> None:
    async def answer(request: web.BaseRequest) -> web.Response:
        return web.json_response(step_result(int(request.query["index"]), 1, 0))

    server = await asyncio.get_running_loop().create_server(
        web.Server(answer, access_log=None), "127.0.0.1", port
    )
    await server.serve_forever()


async def call_steps(url: str) -> Figures:
    async with stanchion.Engine() as engine, aiohttp.ClientSession(raise_for_status=True) as http:

        def as_tasks(steps: int, _: int) -> Run:
            tasks = [
                {"id": f"s{index}", "type": "Http", "uri": f"{url}?index={index}"} for index in range(steps)
            ]
            return flows.runner(engine, flows.flow("requests", tasks, f"outputs.s{steps - 1}.data"))

        def bare(steps: int, _: int) -> Run:
            async def run() -> object:
                for index in range(steps):
                    async with http.get(f"{url}?index={index}") as reply:
                        result = await reply.json()
                return result

            return run

        return _rates(*[(await warm_then_time(each, MANY)).attempts_per_second for each in (as_tasks, bare)])


def http_tasks() -> Figures:
    (port,) = free_ports(1)
    with running(calling(serve_steps, port)) as service:
        await_port(service, port)
        return in_new_process(call_steps, f"http://127.0.0.1:{port}/")


async def mapper_cost() -> Figures:
    plain = flows.step(0, STORM.failures)
    # Only the mapped code is retried, so an execution succeeds only if the mapper ran on each failure.
    mapped = plain | {"errorMapper": MAPPER, "retry": [plain["retry"] | {"codes": ["MAPPED"]}]}
    async with stanchion.Engine() as engine:

        async def milliseconds_a_failure(task: flows.Document, shape: Shape) -> float:
            run = flows.runner(engine, flows.flow("mapped", [task], "outputs.s0"))
            await time_runs(run, shape._replace(runs=shape.at_once))
            timing = await time_runs(run, shape)
            return timing.seconds * 1000 / (len(timing.each) * shape.failures)

        return {
            name: await milliseconds_a_failure(mapped, shape) - await milliseconds_a_failure(plain, shape)
            for name, shape in {"together": STORM, "alone": STORM._replace(runs=100, at_once=1)}.items()
        }


def _ratio(label: str, goal: float, unit: str = "steps/s") -> list[Row]:
    return [Row(label, "ratio", TIMES, at_least(goal), f"{{ours}} against {{theirs}} {unit}")]


MEASUREMENTS = [
    Measurement(
        "postgres",
        on_postgres,
        _ratio("`many` on PostgreSQL, against DBOS on it", 10),
        rounds=1,
        versions=lambda: [postgres.version(), version(DBOS)],
    ),
    Measurement(
        "rest",
        through_rest,
        _ratio("`many` through REST, against Restate", 2),
        versions=lambda: [version(RESTATE)],
    ),
    Measurement(
        "workers",
        in_workers,
        _ratio("`many` with `def` steps in worker processes, against DBOS", 5),
        rounds=1,
        versions=lambda: [version(DBOS)],
    ),
    Measurement(
        "http", http_tasks, _ratio("`many` with Http tasks, against bare aiohttp", 0.5, "requests/s")
    ),
    Measurement(
        "mapper",
        lambda: in_new_process(mapper_cost),
        [
            Row(
                "Time that a TypeScript mapper adds to a failure, one at a time",
                "alone",
                "ms",
                at_most(1),
                "{together} ms with 100 at a time",
            )
        ],
    ),
]

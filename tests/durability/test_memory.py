"""Task runs are hidden from the garbage collector, so the engine must free them itself."""

import gc
import tracemalloc

import pytest

LOOP = """
    tasks:
      - id: each
        type: ForEach
        values: "{{ range(1, 300) }}"
        concurrencyLimit: 0
        tasks: [{id: inner, type: Sequential, tasks: [{id: a, type: Log, message: x}, {id: b, %s}]}]
"""


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("last", ["type: Return", "type: Fail", "type: Pause"])
async def test_an_execution_that_has_ended_or_is_parked_leaves_nothing_behind(engine, load, last):
    flow = load(LOOP % last)

    async def held_after_a_run():
        engine.get((await engine.run(flow)).id)
        await engine.driver.committed()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    await engine.run(flow)
    tracemalloc.start()
    try:
        first = await held_after_a_run()
        assert await held_after_a_run() - first < 30_000  # one execution takes over 500,000 bytes
    finally:
        tracemalloc.stop()

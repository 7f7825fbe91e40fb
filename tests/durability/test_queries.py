import time

from stanchion import Search
from stanchion.runtime.queries import AttemptSearch

FAILING = "id: {}\nnamespace: {}\ntasks: [{{id: a, type: Fail, errorCode: {}, retry: {{interval: 0, maxRetries: 1}}}}]"


async def test_executions_are_filtered_and_paged(engine, run):
    began = time.time() - 1
    one = await run(FAILING.format("one", "shop", "BUSY"), labels={"team": "a%"})
    two = await run(FAILING.format("two", "shop.eu", "GONE"), labels={"team": "ab"})
    three = await run("namespace: shopping\ntasks: [{id: a, type: Fail, errorCode: BUSY, onError: [{}]}]")

    def found(**search):
        return [summary.id for summary in engine.executions(Search(**search))]

    assert found(namespaces=["shop"]) == [one.id, two.id]
    assert found(namespaces=[]) == found(until=began) == []
    assert found(since=began, states=["SUCCESS"]) == found(namespace="shopping") == [three.id]
    assert (
        found(error_code="BUSY")
        == found(labels={"team": "a%"})
        == found(flow_id="one", namespace="shop")
        == [one.id]
    )
    assert found(attempt_code="BUSY") == [one.id, three.id]
    assert found(newest_first=True, limit=1, before=three.id) == [two.id]
    assert engine.counts(began - 3600, 3600, 2).ended["FAILED"] == [0, 2]


async def test_attempts_are_found_across_executions(engine, run):
    done = [await run(FAILING.format("f", "default", code)) for code in ("BUSY", "GONE", "BUSY")]
    trying = await run(
        "tasks: [{id: slow, type: Fail, retry: {type: exponential, interval: 1ms, delayFactor: 10000}}]",
        wait=False,
    )
    engine.driver.clock.advance(1)
    await engine.driver.committed()
    await engine.driver.committed()

    pages, cursor = [], None
    while cursor or not pages:
        page = engine.attempts(AttemptSearch(code="BUSY", limit=2, cursor=cursor))
        pages += [[(each.execution_id, each.attempt.number) for each in page.items]]
        cursor = page.next
    assert pages == [[(done[2].id, 1), (done[2].id, 2)], [(done[0].id, 1), (done[0].id, 2)]]
    assert len(engine.attempts(AttemptSearch(task_id="a")).items) == 6
    assert [each.execution_id for each in engine.attempts(AttemptSearch(retrying_after=2)).items] == [
        trying.id
    ]
    assert engine.attempts(AttemptSearch(retrying_after=3)).items == []

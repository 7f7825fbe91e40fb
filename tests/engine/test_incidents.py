"""Failures with one cause, mended together; and alerts that do not flood."""

import pytest

import stanchion
from stanchion.core.causes import fold
from stanchion.runtime.incidents import Remedy

from support.flows import messages

FLOW = "tasks: [{id: before, type: Call}, {id: a, type: Call, skippable: true, %s}]"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("order 1234 is locked", "order 98 is locked"),
        ("no user 'ann' at 10.0.0.7:5432", "no user 'bob' at 10.0.0.9:5432"),
        ("GET /a/3f2b8c1e-aaaa-4bbb-8ccc-1234567890ab failed\nline", "GET /a/deadbeefcafe failed\nother"),
        ("ann@example.com bounced", "bob.b@example.org bounced"),
    ],
)
def test_ids_and_numbers_are_folded(one, other):
    assert fold(one) == fold(other) != fold("something else")


async def mend(engine, incident, **remedy):
    return [each async for each in engine.incidents.mend(incident.id, Remedy(**remedy), per_second=1000)]


async def test_failed_and_held_executions_are_grouped_by_cause_until_they_are_mended(engine, run, stage):
    stage.script("a", *(stanchion.Failure("LOCKED", f"order {n} is locked") for n in range(3)), "OTHER")
    for keys in ("", "hold: true", "", ""):
        await run(FLOW % keys)
    other, locked = engine.incidents.all()
    assert (locked.count, locked.held, locked.message, locked.trend[-1]) == (3, 1, "order … is locked", 3)
    assert (other.code, engine.incidents.all(["elsewhere"])) == ("OTHER", [])

    preview = await engine.incidents.preview(locked.id, Remedy())
    assert ([each.again for each in preview.ready], len(stage.calls)) == ([["a"]] * 3, 8)
    assert [(each.done, each.total, each.refusal) for each in await mend(engine, locked)] == [
        (n, 3, None) for n in (1, 2, 3)
    ]
    await mend(engine, other, action="skip")
    await engine.drain()
    assert ({each.state for each in engine.executions()}, engine.incidents.all()) == ({"SUCCESS"}, [])
    assert (stage.names.count("before"), stage.names.count("a")) == (4, 7)


async def test_unknown_outcomes_are_set_apart_unless_asked_for(engine, run, stage):
    stage.script("a", "TIMEOUT", "TIMEOUT")
    unsure, safe = await run(FLOW % ""), await run((FLOW % "").replace("a, type: Call", "a, type: Read"))
    (incident,) = engine.incidents.all()
    preview = await engine.incidents.preview(incident.id, Remedy())
    assert [(each.execution_id, each.unknown) for each in preview.unknown] == [(unsure.id, ["a"])]
    assert [each.execution_id for each in await mend(engine, incident)] == [safe.id]
    assert [each.execution_id for each in await mend(engine, incident, include_unknown=True)] == [unsure.id]


async def test_an_unknown_outcome_is_found_in_a_child_and_in_an_undo(engine, run, stage):
    stage.script("write", "TIMEOUT")
    stage.script("refund", "TIMEOUT")
    both = "[{id: first, type: Fail}, {id: write, type: Call}]"
    await run(
        "id: parent\ntasks: [{id: sub, type: Subflow, flowId: child}]",
        others=[f"id: child\ntasks: [{{id: both, type: Parallel, tasks: {both}}}]"],
    )
    await run("tasks: [{id: charge, type: Call, undo: [{id: refund, type: Call}]}, {id: ship, type: Fail}]")
    previews = [await engine.incidents.preview(each.id, Remedy()) for each in engine.incidents.all()]
    assert {each.incident.flow_id: each.unknown[0].unknown for each in previews} == {
        "parent": ["sub"],
        "child": ["write"],
        "main": ["refund"],
    }


async def test_what_cannot_be_skipped_is_listed_with_the_cause(engine, run):
    await run("tasks: [{id: a, type: Fail}]")
    preview = await engine.incidents.preview(engine.incidents.all()[0].id, Remedy(action="skip"))
    assert "not skippable" in preview.refused[0].refusal


async def test_executions_are_mended_at_the_chosen_pace(engine, run, clock):
    for _ in range(3):
        await run("tasks: [{id: a, type: Fail}]")
    times = []
    async for _ in engine.incidents.mend(engine.incidents.all()[0].id, Remedy(), per_second=0.1):
        times.append(clock.now())
        clock.advance(9.99)
    assert times[2] - times[0] >= 19.9


@pytest.fixture
def alerts(engine, load):
    def watching(keys):
        say = '{id: say, type: Log, message: "{{ trigger.state }} {{ trigger.error.code }} x{{ trigger.count }}"}'
        engine.save(load(f"id: alert\ntriggers: [{{id: t, type: ErrorTrigger, {keys}}}]\ntasks: [{say}]"))

        async def sent():
            await engine.drain()
            found = engine.executions(stanchion.Search(flow_id="alert"))
            return [line for each in found for line in messages(engine.get(each.id))]

        return sent

    return watching


async def test_with_after_only_failures_in_a_row_alert(run, stage, alerts):
    sent = alerts("after: 3")
    stage.script("a", "X", "X", {}, "X", "X", "X")
    for _ in range(5):
        await run(FLOW % "")
    assert await sent() == []
    await run(FLOW % "")
    assert await sent() == ["FAILED X x1"]


async def test_a_throttle_sends_one_alert_for_each_cause_and_period_with_a_count(run, stage, alerts, clock):
    sent = alerts("throttle: 10m")
    stage.script("a", "X", "X", "Y", "X", "X")
    for _ in range(4):
        await run(FLOW % "")
    clock.advance(601)
    await run(FLOW % "")
    assert await sent() == ["FAILED X x1", "FAILED Y x1", "FAILED X x3"]


async def test_a_task_that_is_still_retrying_alerts_once(run, stage, alerts):
    sent = alerts("retryingAfter: 3")
    stage.script("a", "X", "X", {}, "X", "X", "X", "X", "X")
    for _ in range(2):
        await run(FLOW % "retry: {maxRetries: 9}")
    assert await sent() == ["RETRYING X x1"]

"""`hold`: a failure waits for an operator, before anything is undone or handled."""

import pytest

import stanchion

from support.flows import states, task

HELD = """
    hold: true
    tasks:
      - {id: a, type: Call, undo: [{id: un_a, type: Call}]}
      - {id: b, type: Call, retry: {maxRetries: 1}, skippable: {outputSchema: {required: [n]}}}
      - {id: c, type: Return, format: "{{ outputs.b.n ?? 'called' }}"}
    errors: [{id: alert, type: Call}]
"""


@pytest.fixture
async def held(run, stage, engine):
    stage.script("b", "DOWN", "DOWN")
    execution = await run(HELD)
    assert (execution.state, stage.names, task(execution, "b").held) == ("PAUSED", ["a", "b", "b"], True)
    assert [step.action for step in execution.next_steps] == ["retry", "skip", "fail"]
    assert engine.store.database.rows("SELECT kind, text FROM notices") == [("hold", "DOWN: b failed")]
    stage.calls.clear()
    return execution.id


async def test_a_retry_has_fresh_counts_and_the_same_key_also_in_another_engine(held, stage, crash):
    stage.script("b", "DOWN")
    execution = await (await crash()).release(held, "b", retry=True, reason="it is back")
    assert (execution.state, stage.names, len(set(stage.keys("b")))) == ("SUCCESS", ["b", "b"], 1)
    assert [(each.kind, each.task_id, each.text) for each in execution.activity] == [
        ("retry", "b", "it is back")
    ]


async def test_a_retry_that_fails_is_held_again(held, stage, engine):
    stage.script("b", "DOWN", "DOWN")
    assert (await engine.release(held, retry=True)).state == "PAUSED"


async def test_a_skip_goes_on_with_nothing_undone(held, stage, engine):
    execution = await engine.skip(held, "b", output={"n": 7})
    assert (execution.state, stage.names) == ("SUCCESS", [])
    assert (states(execution)["b"], task(execution, "c").outputs) == ("SKIPPED", {"value": "7"})


async def test_a_failure_that_an_operator_lets_go_runs_the_same_undo_and_handlers(held, stage, engine):
    execution = await engine.release(held, "b", retry=False)
    assert (execution.state, execution.error.code, stage.names) == ("FAILED", "DOWN", ["un_a", "alert"])


async def test_a_kill_ends_a_held_execution(held, stage, engine):
    assert ((await engine.kill(held)).state, stage.names) == ("KILLED", ["un_a"])


async def test_commands_that_do_not_fit_name_the_hold(held, engine):
    with pytest.raises(stanchion.Conflict, match="it is held at 'b'"):
        await engine.release(held, "a", retry=True)
    with pytest.raises(stanchion.Conflict, match="is held; retry"):
        await engine.restart(held)


async def test_what_is_handled_on_the_task_stopped_on_purpose_or_a_handler_is_not_held(run):
    execution = await run("""
        hold: true
        tasks:
          - {id: a, type: Fail, onError: [{}]}
          - {id: b, type: Fail, allowFailure: true}
          - {id: guard, type: Shield, task: {id: c, type: Fail}}
          - {id: opt, type: AllowFailure, tasks: [{id: d, type: Fail, hold: false}]}
          - {id: stop, type: StopAndError}
        errors: [{id: e, type: Fail}]
    """)
    assert execution.error.code == "STOPPED"


async def test_a_block_is_held_for_its_own_error_and_retried_from_what_that_stopped(engine, run, stage):
    execution = await run("""
        tasks:
          - id: block
            type: Sequential
            hold: true
            timeout: 10
            tasks: [{id: a, type: Call}, {id: b, type: Sleep, duration: "{{ taskrun.attemptsCount > 0 ? 1 : 20 }}"}]
            errors: [{id: alert, type: Call}]
    """)
    assert (execution.state, task(execution, "block").held) == ("PAUSED", True)
    assert ((await engine.release(execution.id, retry=True)).state, stage.names) == ("SUCCESS", ["a"])


async def test_a_deadline_around_a_hold_lets_the_failure_go(run):
    execution = await run(
        "tasks: [{id: block, type: Sequential, timeout: 1h, tasks: [{id: a, type: Fail, hold: true}]}]"
    )
    assert execution.error.code == "TIMEOUT"


async def test_items_are_held_one_by_one_and_a_parent_reaches_its_child(engine, run, stage):
    stage.script("a.x", "DOWN")
    stage.script("a.y", "DOWN")
    child = """
        id: child
        hold: true
        tasks: [{id: each, type: ForEach, values: [x, y], concurrencyLimit: 0, tasks: [{id: a, type: Call}]}]
    """
    parent = await run("tasks: [{id: call, type: Subflow, flowId: child}]", others=[child])
    with pytest.raises(stanchion.Conflict, match="2 tasks are held"):
        await engine.release(parent.id, "a", retry=True)
    assert (await engine.release(parent.id, "a", item="y", retry=True)).state == "PAUSED"
    assert (await engine.release(parent.id, "a", retry=True)).state == "SUCCESS"

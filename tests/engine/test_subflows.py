"""Flows that call flows."""

import pytest

from support.flows import states, task

CALL = "tasks: [{id: call, type: Subflow, flowId: child, %s}]"
TWO_WRITES = "id: child\ntasks: [{id: a, type: Call}, {id: b, type: Call, skippable: true}]"


async def test_inputs_go_down_and_outputs_come_up(run):
    child = """
        id: child
        inputs: [{id: n, type: INT}]
        tasks: [{id: a, type: Return}]
        outputs: [{id: twice, type: INT, value: "{{ inputs.n * 2 }}"}]
    """
    outputs = task(await run(CALL % "inputs: {n: 4}", others=[child]), "call").outputs
    assert (outputs["state"], outputs["outputs"]) == ("SUCCESS", {"twice": 8})


@pytest.mark.parametrize(
    ("keys", "inner", "state"),
    [
        ("wait: true", "type: Fail", "FAILED"),
        ("wait: true", "type: Fail, allowFailure: true", "WARNING"),
        ("wait: true", "type: End, state: KILLED", "KILLED"),
        ("transmitFailed: false", "type: Fail", "SUCCESS"),
        ("wait: false", "type: Fail", "SUCCESS"),
        ("outputs: {n: '{{ missing }}'}", "type: Return", "FAILED"),
        ("onError: [{codes: [NO_STOCK]}]", "type: Fail, errorCode: NO_STOCK", "SUCCESS"),
        ("onError: [{}]", "type: StopAndError", "FAILED"),
    ],
)
async def test_how_the_childs_ending_reaches_the_parent(run, keys, inner, state):
    assert (await run(CALL % keys, others=[f"id: child\ntasks: [{{id: a, {inner}}}]"])).state == state


async def test_a_retry_starts_a_new_child_and_a_restart_goes_on_with_the_last(engine, run, stage):
    stage.script("b", "DOWN", "DOWN")
    failed = await run(CALL % "retry: {maxRetries: 1}", others=[TWO_WRITES])
    assert (await engine.restart(failed.id)).state == "SUCCESS"
    assert stage.names == ["a", "b", "a", "b", "b"]
    assert [each.state for each in engine.executions()] == ["SUCCESS", "FAILED", "SUCCESS"]


async def test_a_restart_takes_the_result_of_a_child_that_was_mended(engine, run, stage):
    stage.script("b", "DOWN")
    failed = await run(CALL % "wait: true", others=[TWO_WRITES])
    await engine.skip(task(failed, "call").outputs["executionId"], "b")
    assert ((await engine.restart(failed.id)).state, stage.names) == ("SUCCESS", ["a", "b"])


async def test_the_parent_waits_for_the_last_of_the_childs_new_executions(engine, run, stage):
    stage.script("b", "DOWN")
    child = f"{TWO_WRITES}\nretry: {{behavior: CREATE_NEW_EXECUTION}}"
    execution = await run(CALL % "wait: true", others=[child])
    assert task(execution, "call").outputs["executionId"] == engine.executions()[-1].id
    assert [each.state for each in engine.executions()] == ["SUCCESS", "RETRIED", "SUCCESS"]


PAUSING = "id: child\ntasks: [{id: hold, type: Pause}]\nfinally: [{id: clean, type: Sleep, duration: 10m}]"


async def test_the_parent_pauses_with_its_child_and_passes_a_resume_on(engine, run):
    paused = await run(CALL % "wait: true", others=[PAUSING])
    assert (paused.state, (await engine.resume(paused.id)).state) == ("PAUSED", "SUCCESS")


async def test_a_kill_reaches_a_paused_child_and_waits_for_its_cleanup(engine, run):
    paused = await run(CALL % "wait: true", others=[PAUSING])
    assert (await engine.kill(paused.id)).state == "KILLED"
    assert states(engine.get(engine.executions()[1].id)) == {"hold": "KILLED", "clean": "SUCCESS"}


async def test_a_timeout_kills_the_child_before_the_retry_starts_another(engine, run):
    execution = await run(CALL % "timeout: 1h, retry: {maxRetries: 1, interval: 0}", others=[PAUSING])
    _, first, second = engine.executions()
    assert (execution.error.code, first.state, second.state) == ("TIMEOUT", "KILLED", "KILLED")
    assert first.ended_at <= second.started_at


async def test_a_kill_also_stops_the_execution_that_would_retry_the_child(engine, run):
    child = """
        id: child
        retry: {behavior: CREATE_NEW_EXECUTION}
        tasks: [{id: a, type: Fail}]
        afterExecution: [{id: hold, type: Pause}]
    """
    paused = await run(CALL % "wait: true", others=[child])
    await engine.kill(paused.id)
    assert [each.state for each in engine.executions()] == ["KILLED", "RETRIED", "KILLED"]


async def test_a_flow_that_calls_itself_comes_to_a_limit(run):
    assert (await run("tasks: [{id: again, type: Subflow, flowId: main}]")).error.code == "DEPTH_LIMIT"

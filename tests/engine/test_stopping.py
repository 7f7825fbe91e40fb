"""Timeouts, SLAs, kills and crashes."""

import pytest
from engine.stage import HANG

from support.flows import decisions, messages, states, task


async def test_each_attempt_has_its_own_time_and_is_really_stopped(engine, run, stage, clock):
    stage.script("a", HANG, HANG)
    started = await run("tasks: [{id: a, type: Call, timeout: 3, retry: {interval: 0}}]", wait=False)
    first = await stage.reached("a")
    clock.advance(3)
    await stage.reached("a", attempt=2)
    clock.advance(3)
    execution = await engine.wait(started.id)
    assert first.answer.cancelled() and not stage.overlaps
    assert (execution.state, messages(execution, "ERROR")) == ("SUCCESS", ["Timeout after 00:00:03.000"] * 2)


async def test_a_late_result_never_counts(engine, run, stage, clock):
    stage.script("a", HANG)
    started = await run("tasks: [{id: a, type: Call, timeout: 3}]", wait=False)
    (await stage.reached("a")).answer.set_result({"late": True})
    clock.advance(4)
    assert (await engine.wait(started.id)).error.code == "TIMEOUT"


async def test_a_blocks_timeout_fails_what_runs_and_spares_the_handlers(run):
    execution = await run("""
        tasks:
          - id: outer
            type: Parallel
            timeout: 10
            tasks:
              - {id: retrying, type: Fail, retry: {interval: 1h}, allowFailure: true}
              - {id: waiting, type: Pause, onError: [{tasks: [{id: link, type: Return}]}]}
              - id: inner
                type: Sequential
                tasks: [{id: slow, type: Sleep, duration: 1h}, {id: never, type: Return}]
                errors: [{id: alert, type: Sleep, duration: 1h}]
            finally: [{id: clean, type: Sleep, duration: 1h}]
    """)
    failed = dict.fromkeys(["outer", "retrying", "waiting", "inner", "slow"], "FAILED")
    assert states(execution) == failed | {"alert": "SUCCESS", "clean": "SUCCESS"}
    assert {task(execution, name).error.code for name in failed} == {"TIMEOUT"}


async def test_a_while_that_times_out_between_retries_says_so(run):
    execution = await run("""
        tasks:
          - {id: w, type: While, condition: "true", timeout: 9, retry: {interval: 1h}, tasks: [{id: a, type: Fail}]}
    """)
    assert execution.error.message == messages(execution, "ERROR")[-1] == "Timeout after 00:00:09.000"


@pytest.mark.parametrize(
    ("behavior", "state"), [("FAIL", "FAILED"), ("CANCEL", "CANCELLED"), ("NONE", "SUCCESS")]
)
@pytest.mark.parametrize(
    "promise",
    ["type: MAX_DURATION, duration: 10", "type: EXECUTION_ASSERTION, assert: '{{ outputs.a.value == 1 }}'"],
)
async def test_an_sla_stops_the_work_and_cleans_up(run, promise, behavior, state):
    execution = await run(f"""
        sla: [{{id: kept, {promise}, behavior: {behavior}, labels: {{sla: broken}}}}]
        tasks: [{{id: a, type: Return, format: "2"}}, {{id: b, type: Sleep, duration: 1h}}]
        errors: [{{id: alert, type: Return}}]
        finally: [{{id: clean, type: Sleep, duration: 1h}}]
    """)
    assert (execution.state, execution.heading()["labels"]["sla"]) == (state, "broken")
    assert states(execution)["clean"] == "SUCCESS" and "alert" not in states(execution)
    assert (states(execution).get("b") == "SUCCESS") == (behavior == "NONE")


async def test_a_write_that_an_sla_cut_off_may_have_happened(engine, run, stage, clock):
    stage.script("a", HANG)
    flow = "sla: [{id: quick, type: MAX_DURATION, duration: 5}]\ntasks: [{id: a, type: Call}]"
    started = await run(flow, wait=False)
    await stage.reached("a")
    clock.advance(5)
    execution = await engine.wait(started.id)
    assert execution.error.code == "SLA_VIOLATED" and task(execution, "a").may_have_happened


async def test_a_kill_stops_calls_and_retries_and_runs_only_finally(engine, run, stage):
    stage.script("a", HANG)
    started = await run(
        """
        tasks:
          - {id: both, type: Parallel, errors: [{id: alert, type: Call}], finally: [{id: inner, type: Call}],
             tasks: [{id: a, type: Call, onError: [{}]}, {id: b, type: Fail, retry: {interval: 1h}}]}
        finally: [{id: outer, type: Call}]
        afterExecution: [{id: after, type: Call}]
        """,
        wait=False,
    )
    await stage.reached("a")
    execution = await engine.kill(started.id, reason="wrong customer")
    assert (execution.state, stage.names) == ("KILLED", ["a", "inner", "outer", "after"])
    assert [states(execution)[name] for name in ("both", "a", "b")] == ["KILLED"] * 3
    assert len(task(execution, "b").attempts) == 1
    assert [(each.kind, each.text) for each in execution.activity] == [("kill", "wrong customer")]


async def test_a_kill_cuts_errors_and_a_second_one_cuts_finally(engine, run, stage):
    stage.script("alert", HANG)
    stage.script("clean", HANG)
    started = await run(
        """
        tasks: [{id: a, type: Fail}]
        errors: [{id: alert, type: Call}, {id: never, type: Call}]
        finally: [{id: clean, type: Call}, {id: nor_this, type: Call}]
        """,
        wait=False,
    )
    await stage.reached("alert")
    await engine.kill(started.id, wait=False)
    await stage.reached("clean")
    assert states(await engine.kill(started.id)) == {"a": "FAILED", "alert": "KILLED", "clean": "KILLED"}


async def test_the_first_kill_spares_the_cleanup_after_an_sla(engine, run):
    paused = await run("""
        sla: [{id: quick, type: MAX_DURATION, duration: 5}]
        tasks: [{id: a, type: Sleep, duration: 1h}]
        finally: [{id: clean, type: Pause}]
    """)
    assert states(await engine.kill(paused.id))["clean"] == "PAUSED"
    assert states(await engine.kill(paused.id))["clean"] == "KILLED"


async def test_a_write_that_a_crash_interrupted_is_reported_and_not_repeated(engine, run, stage, crash):
    stage.script("b", HANG)
    await run(
        """
        retry: {behavior: CREATE_NEW_EXECUTION}
        tasks:
          - {id: a, type: Call}
          - {id: b, type: Call, retry: {}, errorMapper: {python: "engine.stage:rename"}}
        errors: [{id: alert, type: Call}]
        """,
        wait=False,
    )
    await stage.reached("b")
    (execution,) = await (await crash()).recover()
    assert (execution.state, execution.error.code, stage.names) == (
        "FAILED",
        "INTERRUPTED",
        ["a", "b", "alert"],
    )
    assert "may have happened" in execution.error.message


async def test_no_new_execution_follows_an_interrupted_task(run, stage, crash):
    stage.script("a", HANG)
    flow = "retry: {behavior: CREATE_NEW_EXECUTION}\ntasks: [{id: a, type: Call, onError: [{}]}, {id: b, type: Fail}]"
    await run(flow, wait=False)
    await stage.reached("a")
    (execution,) = await (await crash()).recover()
    assert (execution.state, execution.error.task_id) == ("FAILED", "b")


@pytest.mark.parametrize(
    ("crashes", "expected"), [(3, ["retry"] * 4 + [None]), (4, ["retry"] * 3 + ["not_retryable"])]
)
async def test_an_idempotent_task_outlives_three_crashes_and_spends_no_retry(
    run, stage, crash, crashes, expected
):
    stage.script("a", *[HANG] * crashes, "BUSY")
    started = await run("tasks: [{id: a, type: Read, retry: {maxRetries: 1}}]", wait=False)
    for _ in range(crashes):
        await stage.reached("a")
        engine = await crash()
        await engine.recover(wait=False)
    assert decisions(await engine.wait(started.id), "a") == expected
    assert len(set(stage.keys("a"))) == 1


async def test_sleeps_retry_waits_and_subflows_just_continue(run, stage, crash):
    started = await run(
        """
        tasks:
          - {id: all, type: Parallel, tasks: [
              {id: nap, type: Sleep, duration: 30}, {id: child, type: Subflow, flowId: child},
              {id: note, type: Comment, message: once},
              {id: flaky, type: Fail, allowFailure: true, retry: {maxRetries: 1, interval: 30}}]}
        """,
        others=["id: child\ntasks: [{id: nap, type: Sleep, duration: 30}]"],
        wait=False,
    )
    engine = await crash()
    await engine.recover()
    execution = engine.get(started.id)
    assert [len(run.attempts) for run in execution.task_runs] == [0, 1, 1, 1, 2]
    assert (execution.state, len(execution.activity), len(engine.executions())) == ("WARNING", 1, 2)


async def test_a_shield_still_has_the_inputs_of_an_interrupted_call(run, stage, crash):
    stage.script("a", HANG)
    await run("tasks: [{id: s, type: Shield, passInputs: true, task: {id: a, type: Call}}]", wait=False)
    await stage.reached("a")
    (execution,) = await (await crash()).recover()
    outputs = task(execution, "s").outputs
    assert (outputs["errorCode"], outputs["inputs"]["args"]) == ("INTERRUPTED", ["a"])

"""What follows the last attempt: links, allowFailure, handlers, shields and endings."""

import pytest

from support.flows import decisions, delays, messages, states, task

FAILING = [
    "type: Fail",
    "type: Fail, runIf: '{{ missing }}'",
    "type: Sleep, duration: 9, timeout: 1",
    "type: Subflow, flowId: missing",
    "type: Approval, timeout: 1",
    "type: Pause, pauseDuration: 1, behavior: FAIL",
    "type: Parallel, tasks: [{id: inner, type: Fail}]",
    "type: If, condition: '{{ missing }}', then: [{id: inner, type: Return}]",
    "type: ForEach, values: [1], tasks: [{id: inner, type: Fail}]",
    "type: While, condition: 'true', tasks: [{id: inner, type: Fail}]",
]


@pytest.mark.parametrize("failing", FAILING)
async def test_every_kind_of_failure_can_be_allowed_or_caught(run, failing):
    flow = "tasks: [{id: a, %s, %s}, {id: b, type: Return}]\nerrors: [{id: alert, type: Return}]"
    for keys, shown, ending in [
        ("allowFailure: true", "WARNING", "WARNING"),
        ("allowFailure: true, allowWarning: true", "SUCCESS", "SUCCESS"),
        ("allowFailure: true, onError: [{}]", "FAILED", "SUCCESS"),
    ]:
        execution = await run(flow % (failing, keys))
        assert (execution.state, states(execution)["a"]) == (ending, shown)
        assert list(states(execution))[-1] == "b"


async def test_a_link_runs_once_after_the_retries_and_stands_in(run, stage):
    stage.script("a", "DOWN", "DOWN", "DOWN")
    execution = await run("""
        tasks:
          - {id: a, type: Call, retry: {maxRetries: 2}, onError: [
              {tasks: [{id: other, type: Call}]},
              {codes: [DOWN], outputs: {n: "{{ 1 + 1 }}", via: "{{ outputs.note.value }}"}, tasks: [
                {id: note, type: Return, format: "{{ error.taskId }}: {{ error.code }}, {{ error.message }}"}]}]}
          - {id: b, type: Return, format: "{{ error is defined }}"}
    """)
    assert (execution.state, stage.names) == ("SUCCESS", ["a"] * 3)
    assert task(execution, "a").outputs == {
        "errorCode": "DOWN",
        "errorMessage": "a failed",
        "errorPayload": None,
        "n": 2,
        "via": "a: DOWN, a failed",
    }
    assert task(execution, "b").outputs == {"value": "false"}


async def test_a_failure_in_a_link_leaves_the_task(run):
    execution = await run("""
        tasks:
          - {id: a, type: Fail, allowFailure: true, onError: [{tasks: [{id: b, type: Fail, errorCode: WORSE}]}]}
          - {id: c, type: Return}
    """)
    assert (execution.error.code, states(execution)) == ("WORSE", {"a": "FAILED", "b": "FAILED"})


async def test_handlers_run_from_the_inside_out_before_the_blocks_link(run, stage):
    stage.script("a", "FIRST")
    stage.script("inner_errors", "SECOND")
    execution = await run("""
        tasks:
          - id: block
            type: Sequential
            tasks: [{id: a, type: Call}, {id: never, type: Call}]
            errors: [{id: inner_errors, type: Call}, {id: next_handler, type: Call}]
            finally: [{id: inner_finally, type: Call}]
            onError: [{codes: [FIRST], tasks: [{id: link, type: Call}]}]
          - {id: b, type: Fail, errorCode: LAST}
        errors: [{id: outer_errors, type: Call}]
        finally: [{id: outer_finally, type: Log, message: "{{ error.code }}"}]
        afterExecution: [{id: after, type: Log, message: "{{ execution.state }}"}]
    """)
    assert stage.names == ["a", "inner_errors", "next_handler", "inner_finally", "link", "outer_errors"]
    assert messages(execution, "INFO") == ["LAST", "FAILED"]


async def test_a_failed_cleanup_warns_and_the_rest_of_it_runs(run):
    execution = await run("""
        tasks: [{id: a, type: Return}]
        finally: [{id: first, type: Fail}, {id: second, type: Return}]
    """)
    assert (execution.state, states(execution)["second"]) == ("WARNING", "SUCCESS")


async def test_outputs_that_cannot_be_rendered_still_reach_errors(run):
    execution = await run("""
        tasks: [{id: a, type: Return}]
        outputs: [{id: n, type: INT, value: "{{ missing }}"}]
        errors: [{id: alert, type: Return}]
        finally: [{id: clean, type: Return}]
    """)
    assert (execution.error.code, list(states(execution))) == ("EXPRESSION_ERROR", ["a", "clean", "alert"])


async def test_skipped_and_disabled_tasks_cost_nothing_and_run_no_handlers(run):
    execution = await run("""
        tasks:
          - {id: a, type: Fail, disabled: true}
          - {id: b, type: If, runIf: "{{ [] }}", condition: "true", then: [{id: c, type: Fail}],
             finally: [{id: d, type: Fail}]}
    """)
    assert (execution.state, states(execution), execution.cost) == ("SUCCESS", {"b": "SKIPPED"}, 0)


@pytest.mark.parametrize(
    "around",
    [
        "type: AllowFailure, onError: [{}], retry: {}",
        "type: ForEach, values: [1, 2], maxFailures: 2",
        "type: Loop, values: [1, 2], transmitFailed: false",
        "type: While, condition: 'true', retry: {}, maxFailures: 5, errorMapper: {python: 'engine.stage:rename'}",
    ],
)
async def test_nothing_catches_a_deliberate_stop(run, around):
    execution = await run(f"""
        tasks: [{{id: block, {around}, tasks: [{{id: stop, type: StopAndError, errorMessage: enough}}]}}]
        errors: [{{id: alert, type: Return}}]
    """)
    assert (execution.state, execution.error.code, execution.error.message) == ("FAILED", "STOPPED", "enough")
    assert decisions(execution, "stop") == ["not_retryable"] and "alert" in states(execution)


@pytest.mark.parametrize("fail_fast", ["false", "true"])
async def test_a_stop_comes_before_an_earlier_failure(run, fail_fast):
    execution = await run(f"""
        tasks:
          - {{id: both, type: Parallel, failFast: {fail_fast}, allowFailure: true, tasks: [
              {{id: a, type: Fail}}, {{id: b, type: Sequential, tasks: [{{id: stop, type: StopAndError}}]}}]}}
    """)
    assert execution.error.code == "STOPPED"


@pytest.mark.parametrize(
    ("backoff", "expected"), [("none", [2, 2, 2]), ("linear", [2, 4, 6]), ("exponential", [2, 4, 8])]
)
async def test_a_shield_retries_and_then_takes_its_error_branch(run, backoff, expected):
    execution = await run(f"""
        tasks:
          - {{id: shield, type: Shield, attempts: 3, delay: 2, backoff: {backoff}, task: {{id: a, type: Fail}},
             success: [{{id: good, type: Return}}], error: [{{id: bad, type: Log, message: "{{{{ error.code }}}}"}}]}}
    """)
    assert delays(execution, "a") == expected
    assert states(execution) == {"shield": "SUCCESS", "a": "FAILED", "bad": "SUCCESS"}
    assert task(execution, "shield").outputs == {"errorCode": "TASK_FAILED", "errorMessage": "Task failure"}
    assert messages(execution, "INFO") == ["TASK_FAILED"]


async def test_a_shield_has_the_state_of_its_branch(run):
    execution = await run("""
        tasks:
          - {id: shield, type: Shield, task: {id: a, type: Return}, success: [{id: good, type: Fail}],
             error: [{id: bad, type: Return}]}
    """)
    assert states(execution) == {"shield": "FAILED", "a": "SUCCESS", "good": "FAILED"}


async def test_a_shields_timeout_covers_the_waits_but_not_the_branch(run):
    execution = await run("""
        tasks:
          - {id: shield, type: Shield, attempts: 9, delay: 10, timeout: 25, task: {id: a, type: Fail},
             error: [{id: slow, type: Sleep, duration: 1h}]}
    """)
    assert (execution.state, len(task(execution, "a").attempts)) == ("SUCCESS", 3)
    assert task(execution, "shield").outputs["errorCode"] == "shield_timeout"


async def test_a_shield_passes_on_the_inputs_of_a_subflow(run):
    execution = await run(
        "tasks: [{id: s, type: Shield, passInputs: true, task: {id: a, type: Subflow, flowId: '{{ \"child\" }}'}}]",
        others=["id: child\ntasks: [{id: a, type: Fail}]"],
    )
    assert task(execution, "s").outputs["inputs"]["flowId"] == "child"


@pytest.mark.parametrize("state", ["SUCCESS", "WARNING", "FAILED", "KILLED", "CANCELLED"])
async def test_an_end_sets_the_state_and_runs_finally_but_not_errors(run, state):
    execution = await run(f"""
        tasks:
          - {{id: block, type: AllowFailure, finally: [{{id: inner, type: Return}}], tasks: [
              {{id: end, type: End, state: {state}, outputs: {{n: "{{{{ 2 }}}}"}}}}, {{id: never, type: Fail}}]}}
          - {{id: nor_this, type: Fail}}
        errors: [{{id: alert, type: Return}}]
        finally: [{{id: outer, type: Return}}]
    """)
    assert states(execution) == {"block": state, "end": state, "inner": "SUCCESS", "outer": "SUCCESS"}
    assert (execution.state, execution.outputs, len(task(execution, "end").attempts)) == (state, {"n": 2}, 1)


BESIDE_AN_END = """
    tasks:
      - {id: both, type: Parallel, tasks: [
          {id: a, %s},
          {id: later, type: Sequential, tasks: [{id: nap, type: Sleep, duration: 1}, {id: end, type: End}]}]}
"""


@pytest.mark.parametrize(
    ("keys", "shown", "ending"),
    [
        ("type: Sleep, duration: 1h", "SUCCESS", "SUCCESS"),
        ("type: Approval", "CANCELLED", "SUCCESS"),
        ("type: Fail, retry: {}", "FAILED", "FAILED"),
        ("type: Fail, allowFailure: true", "WARNING", "SUCCESS"),
        (
            "type: Sequential, tasks: [{id: b, type: Return}], finally: [{id: c, type: Fail}]",
            "WARNING",
            "WARNING",
        ),
        ("type: Fail, retry: {}, onError: [{tasks: [{id: b, type: Return}]}]", "FAILED", "SUCCESS"),
        ("type: Shield, attempts: 1, delay: 5, task: {id: b, type: Fail}", "SUCCESS", "SUCCESS"),
        ("type: While, condition: 'true', retry: {}, tasks: [{id: b, type: Fail}]", "FAILED", "FAILED"),
        (
            "type: Sequential, tasks: [{id: b, type: Sleep, duration: 5}, {id: c, type: Fail}]",
            "SUCCESS",
            "SUCCESS",
        ),
    ],
)
async def test_an_end_waits_for_running_work_and_hides_no_failure(run, keys, shown, ending):
    execution = await run(BESIDE_AN_END % keys)
    assert (states(execution)["a"], execution.state) == (shown, ending)


async def test_of_two_ends_the_worse_state_counts(run):
    execution = await run("""
        tasks: [{id: both, type: Parallel, tasks: [{id: a, type: End}, {id: b, type: End, state: FAILED}]}]
    """)
    assert (execution.state, execution.error.code) == ("FAILED", "ENDED")


async def test_a_shield_passes_inputs_to_its_success_branch_too(run):
    execution = await run("""
        displayName: Guarded
        tasks:
          - {id: guard, type: Shield, passInputs: true, task: {id: a, type: Return, format: "{{ 1 + 1 }}"}}
    """)
    assert task(execution, "guard").outputs == {"inputs": {"format": "2"}}


async def test_a_secret_is_masked_as_python_prints_it(run, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_T", 'se"cr\\et-123')
    execution = await run("""
        variables: {printed: 'se"cr\\\\et-123'}
        tasks: [{id: a, type: Log, message: "{{ secret('T') }} {{ vars.printed }}"}]
    """)
    assert messages(execution) == ["****** ******"]

"""Error classes, selectors, mappers and retry strategies."""

import pytest

from stanchion import Failure

from support.flows import decisions, delays, messages, runs_of, states, task


async def test_without_a_policy_the_first_failure_ends_the_execution(run, stage):
    stage.script("a", "HTTP_503")
    execution = await run("tasks: [{id: a, type: Call}, {id: b, type: Call}]")
    assert (execution.state, execution.error.code, execution.error.task_id) == ("FAILED", "HTTP_503", "a")
    assert states(execution) == {"a": "FAILED"}
    assert decisions(execution, "a") == ["no_match"]


async def test_each_failed_attempt_is_recorded_logged_and_paid_for(run, stage):
    stage.script("a", "BUSY", "BUSY", {"n": 3})
    execution = await run("""
        tasks:
          - {id: a, type: Call, cost: 2, retry: {maxRetries: 4}, onError: [{tasks: [{id: rescue, type: Call}]}]}
          - {id: b, type: Return, format: "{{ outputs.a.n }}"}
    """)
    assert states(execution) == {"a": "SUCCESS", "b": "SUCCESS"}
    assert task(execution, "a").history == (*["RUNNING", "FAILED", "RETRYING"] * 2, "RUNNING", "SUCCESS")
    assert messages(execution, "ERROR") == ["a failed"] * 2
    assert (task(execution, "b").outputs, execution.cost) == ({"value": "3"}, 7)


@pytest.mark.parametrize(
    ("retry", "expected"),
    [
        ("{}", [5, 5, 5]),
        ("{maxRetries: 0}", []),
        ("{maxAttempts: 2, retryDelay: 1m}", [60]),
        ("{type: linear, interval: 10, maxInterval: 25}", [10, 20, 25]),
        ("{type: exponential, interval: 10}", [10, 20, 40]),
        ("{type: exponential, interval: 10h, delayFactor: 1.5, maxRetries: 4}", [36e3, 54e3, 81e3, 86400]),
        ("{interval: 10, maxDuration: 55}", [10] * 5),
        ("{interval: 10, maxDuration: 55, maxRetries: 1}", [10]),
    ],
)
async def test_delays_and_limits(run, retry, expected):
    execution = await run(f"tasks: [{{id: a, type: Fail, retry: {retry}}}]")
    assert delays(execution, "a") == expected
    assert decisions(execution, "a") == ["retry"] * len(expected) + ["exhausted"]
    attempts = task(execution, "a").attempts
    assert all(attempts[n + 1].started_at >= attempts[n].retry_at for n in range(len(expected)))


@pytest.mark.parametrize(
    ("retry", "count", "least", "most"),
    [
        ("true", 3, 5, 6.25),
        ("{interval: 100, jitter: 0.5, maxRetries: 6}", 6, 100, 150),
        ("{type: random, minInterval: 20, maxInterval: 50, maxRetries: 6}", 6, 20, 50),
    ],
)
async def test_random_delays_stay_in_their_range(run, retry, count, least, most):
    waits = delays(await run(f"tasks: [{{id: a, type: Fail, errorCode: HTTP_502, retry: {retry}}}]"), "a")
    assert len(waits) == count and len(set(waits)) > 1
    assert all(least <= wait <= most for wait in waits)


async def test_retry_after_lengthens_a_delay_up_to_an_hour(run, stage):
    stage.script("a", *(Failure("BUSY", "later", retry_after=wait) for wait in (1, 90, 9999)))
    execution = await run("tasks: [{id: a, type: Call, retry: {interval: 10}}]")
    assert delays(execution, "a") == [10, 90, 3600]


async def test_the_most_specific_selector_wins_wherever_it_stands(run, stage):
    stage.script("a", "HTTP_503", "HTTP_504", "HTTP_511", "HTTP_429", "OTHER")
    execution = await run("""
        tasks:
          - {id: a, type: Call, retry: [
              {codes: ["*"], interval: 5}, {codes: [transient], interval: 4}, {codes: [HTTP_5*], interval: 3},
              {codes: [HTTP_50*], interval: 2}, {codes: [HTTP_503], interval: 1}]}
    """)
    assert delays(execution, "a") == [1, 2, 3, 4, 5]


async def test_each_strategy_counts_for_itself_and_none_falls_through(run, stage):
    stage.script("a", "OTHER", "BUSY", "OTHER", "BUSY")
    execution = await run("""
        tasks: [{id: a, type: Call, retry: [{codes: [BUSY], maxRetries: 1}, {codes: ["*"], maxRetries: 9}]}]
    """)
    assert decisions(execution, "a") == ["retry", "retry", "retry", "exhausted"]


@pytest.mark.parametrize(
    ("kind", "codes", "failure", "decision"),
    [
        ("Call", "*", "SCHEMA_ERROR", "not_retryable"),
        ("Call", "SCHEMA_*", "SCHEMA_ERROR", "not_retryable"),
        ("Call", "SCHEMA_ERROR", "SCHEMA_ERROR", "retry"),
        ("Call", "*", Failure("HTTP_503", "no", retryable=False), "not_retryable"),
        ("Call", "transient", Failure("BUSY", "no", retryable=True), "retry"),
        ("Call", "transient", "HTTP_404", "no_match"),
        ("Call", "transient", "NETWORK_UNREACHABLE", "retry"),
        ("Call", "transient", "NETWORK_DROPPED", "no_match"),
        ("Call", "transient", "TIMEOUT", "no_match"),
        ("Call", "*", "TIMEOUT", "retry"),
        ("Call", "NETWORK_DROPPED", "NETWORK_DROPPED", "retry"),
        ("Read", "transient", "NETWORK_DROPPED", "retry"),
    ],
)
async def test_what_a_selector_retries(run, stage, kind, codes, failure, decision):
    stage.script("a", failure)
    execution = await run(f"tasks: [{{id: a, type: {kind}, retry: {{codes: ['{codes}']}}}}]")
    assert decisions(execution, "a")[0] == decision
    assert len(stage.calls) == (2 if decision == "retry" else 1)


@pytest.mark.parametrize(("kind", "state"), [("Call", "FAILED"), ("Read", "SUCCESS")])
@pytest.mark.parametrize(
    "carrier",
    ["type: Subflow, flowId: child", "type: While, condition: '{{ item.index < 1 }}', tasks: [INNER]"],
)
async def test_transient_does_not_repeat_a_write_through_what_carries_it(run, stage, carrier, kind, state):
    for name in ("a", "a.0"):
        stage.script(name, "NETWORK_DROPPED")
    inner = f"{{id: a, type: {kind}}}"
    flow = f"tasks: [{{id: outer, retry: true, {carrier.replace('INNER', inner)}}}]"
    assert (await run(flow, others=[f"id: child\ntasks: [{inner}]"])).state == state


async def test_a_mapper_runs_before_retry_and_links_after_every_attempt(run, stage):
    stage.script("a", "RAW", "RAW")
    execution = await run("""
        tasks:
          - {id: a, type: Call, errorMapper: {python: "engine.stage:rename"},
             retry: {codes: [MAPPED_RAW], maxRetries: 1}, onError: [{codes: [MAPPED_RAW]}]}
    """)
    assert execution.state == "SUCCESS"
    attempts = task(execution, "a").attempts
    assert [(each.raw_error.code, each.error.code) for each in attempts] == [("RAW", "MAPPED_RAW")] * 2


@pytest.mark.parametrize(("mapper", "kind"), [("rename", "unclassified"), ("reword", "permanent")])
async def test_only_a_new_code_is_classed_afresh(run, stage, mapper, kind):
    stage.script("a", Failure("GONE", "for good", retryable=False))
    execution = await run(f"tasks: [{{id: a, type: Call, errorMapper: {{python: 'engine.stage:{mapper}'}}}}]")
    assert execution.error.kind == kind


async def test_templates_are_rendered_anew_for_each_attempt(run):
    execution = await run("""
        tasks:
          - {id: a, type: Fail, condition: "{{ taskrun.attemptsCount < 2 }}", retry: {warningOnRetry: true}}
    """)
    assert (execution.state, len(task(execution, "a").attempts)) == ("WARNING", 3)


async def test_the_nearest_policy_is_inherited_and_handlers_inherit_none(run):
    execution = await run("""
        retry: {maxRetries: 1}
        tasks:
          - {id: from_flow, type: Fail, onError: [{tasks: [{id: in_link, type: Fail, allowFailure: true}]}]}
          - {id: shield, type: Shield, task: {id: shielded, type: Fail}}
          - id: block
            type: Sequential
            retry: {maxRetries: 2}
            tasks:
              - {id: own, type: Fail, retry: {maxRetries: 3}, allowFailure: true}
              - {id: allowed, type: Fail, allowFailure: true}
              - {id: from_block, type: Fail}
            errors: [{id: in_errors, type: Fail}]
        finally: [{id: in_finally, type: Fail}]
    """)
    counts = {run.task_id: len(run.attempts) for run in execution.task_runs if len(run.attempts) > 1}
    assert counts == {"from_flow": 2, "own": 4, "allowed": 3, "from_block": 3}
    assert len(runs_of(execution, "in_errors")) == 1


async def test_a_graphs_error_path_inherits_no_policy_until_it_joins_the_normal_one(run):
    execution = await run("""
        tasks:
          - {id: graph, type: Graph, retry: {maxRetries: 1}, tasks: [
              {id: a, type: Fail, next: [join], onError: [{goto: note}]},
              {id: note, type: Fail, allowFailure: true, next: [tell]},
              {id: tell, type: Fail, allowFailure: true, next: [join]},
              {id: join, type: Fail}]}
    """)
    assert [len(run.attempts) for run in execution.task_runs[1:]] == [2, 1, 1, 2]


async def test_success_in_a_new_execution_can_warn(run, stage):
    stage.script("a", "DOWN")
    flow = "retry: {behavior: CREATE_NEW_EXECUTION, warningOnRetry: true}\ntasks: [{id: a, type: Call}]"
    assert [(await run(flow)).state for _ in range(2)] == ["WARNING", "SUCCESS"]


RENEW = "{maxRetries: 2, interval: 1m, behavior: CREATE_NEW_EXECUTION}"
HANDLERS = "errors: [{id: alert, type: Call}]\nfinally: [{id: clean, type: Call}]"


async def test_new_executions_clean_up_each_time_and_alert_once(run, engine, stage):
    stage.script("a", "DOWN", "DOWN", "DOWN")
    await run(f"retry: {RENEW}\ntasks: [{{id: a, type: Call}}]\n{HANDLERS}")
    first, second, third = engine.executions()
    assert [each.state for each in (first, second, third)] == ["RETRIED", "RETRIED", "FAILED"]
    assert (second.retry_of, third.retry_of) == (first.id, second.id)
    assert stage.names == ["a", "clean", "a", "clean", "a", "alert", "clean"]
    assert len(set(stage.keys("a"))) == 1


@pytest.mark.parametrize(
    ("policy", "failing", "count"),
    [
        (RENEW, "type: If, condition: '{{ missing }}', then: [{id: b, type: Return}]", 3),
        (RENEW, "type: Pause, timeout: 5", 3),
        ("null", f"type: Fail, retry: {RENEW}", 3),
        ("null", f"type: While, condition: 'true', retry: {RENEW}, tasks: [{{id: b, type: Fail}}]", 3),
        (RENEW, "type: Fail, retry: {maxRetries: 1}", 1),
        (RENEW, "type: Fail, retry: false", 1),
        (RENEW, "type: Fail, onError: [{}]", 1),
        (RENEW, "type: Fail, errorCode: REJECTED", 1),
        (RENEW, "type: StopAndError", 1),
    ],
)
async def test_which_failures_start_a_new_execution(run, engine, policy, failing, count):
    await run(f"retry: {policy}\ntasks: [{{id: a, {failing}}}]")
    assert len(engine.executions()) == count


async def test_idempotency_keys_differ_between_tasks_items_and_executions(run, stage):
    stage.script("a", "BUSY")
    flow = """
        tasks:
          - {id: a, type: Call, retry: {}}
          - {id: each, type: ForEach, values: [x, x], tasks: [{id: b, type: Call}]}
          - {id: own, type: Call, idempotencyKey: "order-{{ 6 * 7 }}"}
    """
    await run(flow)
    await run(flow)
    first, retried, other = stage.keys("a")
    assert first == retried and len({first, other, *stage.keys("b.x")}) == 6
    assert stage.keys("own") == ["order-42"] * 2


async def test_each_attempt_keeps_what_its_templates_came_to(run, service, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_KEY", "s3cr3t-key")
    execution = await run(
        """
        tasks:
          - id: a
            type: Http
            method: POST
            uri: SERVICE/a
            json: {try: "{{ taskrun.attemptsCount }}", key: "{{ secret('KEY') }}", all: "{{ range(1, 5000) }}"}
    """.replace("SERVICE", service.url)
    )
    assert task(execution, "a").attempts[0].inputs == {
        "json": {"try": 0, "key": "******", "all": "(5000 entries)"}
    }
    assert len(service.calls("/a")[0].json["all"]) == 5000

"""What a refusal says, and what it leaves unsaid."""

import pytest

LOG = "{id: inner, type: Log, message: m}"


def test_every_problem_is_listed_at_its_place(problems):
    assert problems("""
        id: order
        descripton: x
        inputs:
          - {id: n, type: INTT}
        tasks:
          - id: a
            type: Log
            mesage: hi
            timeout: soon
          - id: a
            type: Htpp
          - id: c
            type: Log
            message: "{{ 1 + }}"
            retry: {maxRetries: 1, maxAttempts: 2, colour: red}
        """) == [
        "2:1 the flow has no key 'descripton'; did you mean 'description'?",
        "4:13 'type': 'INTT' is not one of STRING, INT, FLOAT, BOOL, BOOLEAN, SELECT, ENUM, MULTISELECT, "
        "ARRAY, JSON, YAML, DATE, TIME, DATETIME, DURATION, FILE, URI, EMAIL, SECRET; did you mean 'INT'?",
        "8:5 task 'a' (Log) has no key 'mesage'; did you mean 'message'?",
        "9:5 task 'a': 'timeout': 'soon' is not a duration: write seconds (90), a unit (500ms, 30s, 5m, 2h, "
        "1d) or ISO-8601 up to weeks (PT1M30S, P1D)",
        "10:5 the task id 'a' is used twice",
        "11:5 task 'a': there is no task type 'Htpp'; did you mean 'Http'?",
        "14:5 task 'c': 'message' has a malformed template: expected a value, but found '}', at line 1, "
        "column 8 of the template: {{ 1 + }}",
        "15:28 task 'c': give 'maxRetries' (calls after the first) or 'maxAttempts' (all calls), not both",
        "15:44 task 'c': 'retry' has no key 'colour'",
    ]


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("typ: Log, message: m", "needs a 'type', not 'typ'"),
        ("type: io.kestra.plugin.core.log.Logg", "did you mean 'io.kestra.plugin.core.log.Log'?"),
        ("type: io.kestra.plugin.core.flow.EachSequential", "the nearest equivalent is ForEach"),
        ("type: io.kestra.plugin.aws.s3.Upload", "'io.kestra.plugin.aws.s3.Upload' is not supported"),
        ("type: Log, message: m, workerGroup: {key: a}", "cannot have 'workerGroup'"),
        ("type: Log, message: m, runIf: a, when: b", "under two spellings"),
        ("type: Log, message: '{{ fromIon(1) }}'", "'fromIon' is not supported; use fromJson"),
        ("type: Log, message: m, timeout: 0", "longer than zero"),
        ("type: Log, message: m, next: [t]", "directly in a Graph"),
        ("type: Log, message: m, onError: [{goto: t}]", "directly in a Graph"),
        ("type: Log, message: m, onError: [{codes: [A]}, {codes: [B, A]}]", "'A' is in two error links"),
        ("type: Log, message: m, retry: [{codes: A}, {}]", "'codes' must be a list"),
        ("type: Log, message: m, retry: {maxRetries: 1001}", "more than 1000"),
        ("type: Log, message: m, retry: {delayFactor: 3}", "needs 'type: exponential'"),
        ("type: Log, message: m, retry: {interval: 5, maxDuration: 5}", "'maxDuration' must exceed"),
        ("type: Log, message: m, retry: {type: random, minInterval: 1}", "needs 'minInterval' and"),
        ("type: Log, message: m, retry: {type: random, minInterval: x, maxInterval: 2}", "not a duration"),
        ("type: Log, message: m, retry: {interval: '{{ inputs.a }}'}", "not a duration"),
        ("type: Log, message: m, skippable: {outputSchema: {type: 3}}", "not a JSON Schema"),
        ("type: Log, message: m, errorMapper: {python: f}", "module:function"),
        ("type: Log, message: m, errorMapper: {file: gone.ts}", "'gone.ts': it cannot be read"),
        ("type: Log, message: m, errorMapper: '(e) => {'", "not valid TypeScript"),
        ("type: Log, message: {{ a }}", "needs quotes"),
        ("type: Log, message: a, message: b", "'message' is repeated"),
        ("type: Log, message: !!binary aGk=", "tag !!binary"),
        (f"type: Sequential, tasks: [{LOG}], errorMapper: x", "cannot have 'errorMapper'"),
        (f"type: Sequential, task: [{LOG}]", "did you mean 'tasks'?"),
        ("type: Switch, value: a, cases: {a: [{id: x, type: Nope}]}", "no task type 'Nope'"),
        ("type: Switch, value: a, cases: {}", "needs tasks"),
        ("type: Shield, task: {id: x, type: Nope}", "no task type 'Nope'"),
        ("type: Shield, task: {id: x, type: Pause}", "cannot wrap Pause"),
        (f"type: Shield, task: {LOG}, retry: true", "with 'attempts'"),
        ("type: Graph, tasks: [{id: x, type: Return, next: [y]}, {id: y, type: Nope}]", "no task type"),
        ("type: Graph, tasks: [{id: x, type: Return, next: [x]}]", "cycle: x -> x"),
        (f"type: Dag, tasks: [{{task: {LOG}, dependsOn: [iner]}}]", "did you mean 'inner'?"),
        ("type: Pause, behavior: FAIL", "'pauseDuration', which is not set"),
        ("type: Pause, pauseDuration: 5, timeout: 9", "not both"),
        ("type: Pause, onResume: [{id: a}, {id: a}]", "used twice"),
        ("type: Wait, form: [{id: a, dependsOn: {inputs: [a]}}]", "depend on each other"),
        ("type: Wait", "needs 'until', 'signal' or 'form'"),
        ("type: Wait, untill: 2030-01-01", "did you mean 'until'?"),
        ("type: End, retry: true", "cannot have 'retry'"),
        (f"type: Loop, values: [1], transmitFailed: false, maxFailures: 1, tasks: [{LOG}]", "no effect"),
        (f"type: ForEach, values: [1], maxFailures: 150%, tasks: [{LOG}]", "a percentage"),
        ("type: Subflow, flowId: a, wait: false, outputs: {a: b}", "needs 'wait: true'"),
    ],
)
def test_one_fault_gives_one_problem(problems, task, cause):
    (problem,) = problems(f"id: f\ntasks:\n  - {{id: t, {task}}}")
    assert problem.startswith("3:")
    assert cause in problem


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("timeout: 5", "give it an 'sla'"),
        ("labels: {system.owner: me}", "are the engine's"),
        ("labels: [{key: a, value: ''}]", "needs a key and a value"),
        ("namespace: a b", "only letters"),
        ("concurrency: {limit: 0}", "less than 1"),
        ("sla: [{id: s, type: MAX_DURATION}]", "needs 'duration'"),
        ("outputs: [{id: a, value: 1}, {id: a, value: 2}]", "used twice"),
        ("inputs: [{id: a, dependsOn: {inputs: [b]}}]", "which is no input"),
        ("inputs: [{id: a, dependsOn: {inputs: [b]}}, {id: b, dependsOn: {inputs: [a]}}]", "a -> b -> a"),
        ("inputs: [{id: a, type: INT, validator: x}]", "does not apply"),
        ("inputs: [{id: a, validator: '['}]", "not a regular expression"),
        ("inputs: [{id: a, type: INT, min: 5, max: 1}]", "above its upper limit"),
        ("inputs: [{id: a, type: INT, min: 5, defaults: 1}]", "expected at least 5, got 1"),
        ("inputs: [{id: a, type: SELECT, values: [x], expression: '{{ b }}'}]", "either 'values' or"),
        ("inputs: [{id: a, default: 1}]", "did you mean 'defaults'?"),
    ],
)
def test_faults_in_the_flows_own_keys(problems, key, cause):
    (problem,) = problems(f"id: f\n{key}\ntasks: [{LOG}]")
    assert problem.startswith("2:")
    assert cause in problem


def test_suspect_references_load_with_warnings(load):
    flow = load("""
        inputs: [{id: name}]
        variables: {greeting: "Hi {{ inputs.name }}"}
        pluginDefaults: [{type: Http, values: {timeout: 5}}]
        tasks:
          - {id: first, type: Log, message: "{{ inputs.nam }} {{ input.name }} {{ outputs.secnd.a }}"}
          - {id: second, type: Log, message: "{{ vars.greeting }}"}
          - {id: fine, type: Log, message: "{{ render(vars.greeting) }} {{ inputs.x ?? 1 }} {{ $now }}"}
          - {id: child, type: Subflow, flowId: other}
        """)
    assert [warning.message for warning in flow.warnings] == [
        "the flow has nothing of type 'Http' to give these defaults to",
        "task 'first': 'input' is not defined; did you mean 'inputs'?",
        "task 'first': 'inputs.nam' is not defined; did you mean 'name'?",
        "task 'first': 'outputs.secnd' is not defined; did you mean 'second'?",
        "task 'second': 'vars.greeting' holds a template; write render(vars.greeting)",
    ]
    assert [call[:2] for call in flow.calls] == [("default", "other")]

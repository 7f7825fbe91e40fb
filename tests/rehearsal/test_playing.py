"""Scripts, the virtual clock, and what is not known."""

import pytest

from stanchion import Refusal

from support.flows import decisions, messages, states, task

POST = "type: Http, method: POST, uri: $URL/write"


def notes(rehearsal):
    return [f"{note.task_id} {note.message}" for note in rehearsal.notes]


def test_a_day_of_retries_touches_nothing(play, service, tmp_path, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_KEY", "the real one")
    rehearsal = play(
        f"""
        tasks:
          - {{id: a, {POST}, connection: crm, retry: {{interval: 5m, maxRetries: 288}}}}
          - id: folder
            type: WorkingDirectory
            inputFiles: {{x: y}}
            tasks: [{{id: b, type: Shell, commands: ["touch {tmp_path}/made"]}}]
          - {{id: c, type: Assert, conditions: ["{{{{ secret('KEY') == 'stand-in-for-KEY' }}}}"]}}
        """,
        script={"a": {"error": "HTTP_503", "times": 288}},
    )
    assert (rehearsal.state, rehearsal.elapsed_seconds) == ("SUCCESS", 86_400)
    assert (service.calls("/write"), list(tmp_path.iterdir())) == ([], [])


def test_replies_go_through_the_action_and_its_mappers(play):
    rehearsal = play(
        f"""
        tasks:
          - {{id: lenient, {POST}, allowFailed: true}}
          - id: a
            type: Http
            uri: $URL
            errorMapper: "(e) => ({{code: e.payload.response.body.why, message: e.message}})"
            outputMapper: "({{data}}) => ({{twice: data.n * 2}})"
            retry: {{codes: [BUSY], interval: 1s}}
        """,
        script={
            "lenient": {"error": "HTTP_404"},
            "a": [
                {"http": {"status": 429, "headers": {"Retry-After": "90"}, "body": {"why": "BUSY"}}},
                {"http": {"body": {"n": 21}}, "takes": "2s"},
            ],
        },
    )
    assert task(rehearsal.execution, "lenient").outputs["code"] == 404
    assert (task(rehearsal.execution, "a").outputs, rehearsal.elapsed_seconds) == ({"twice": 42}, 92)


@pytest.mark.parametrize(
    ("keys", "answer", "code", "elapsed"),
    [
        ("timeout: 30s", {"error": "TIMEOUT"}, "TIMEOUT", 30),
        ("timeout: 30s", {"takes": 31}, "TIMEOUT", 30),
        ("cost: 1", {"hang": True}, "TIMEOUT", 300),
        ("retry: {interval: 1s}", {"crash": True}, "INTERRUPTED", 0),
    ],
)
def test_calls_without_an_answer(play, keys, answer, code, elapsed):
    rehearsal = play(f"tasks: [{{id: a, {POST}, {keys}}}]", script={"a": answer})
    assert (rehearsal.execution.error.code, rehearsal.elapsed_seconds) == (code, elapsed)
    assert task(rehearsal.execution, "a").may_have_happened


def test_what_never_ends_is_said(play, monkeypatch):
    hanging = play("tasks: [{id: a, type: Python, function: 'm:f'}]", script={"a": {"hang": True}})
    assert (hanging.state, notes(hanging)) == ("RUNNING", ["a never ends, as no timeout stops it"])
    monkeypatch.setattr("stanchion.rehearsal.stage._MOST_STEPS", 500)
    endless = play("tasks: [{id: poll, type: LoopUntil, condition: 'false', tasks: [{id: a, type: Return}]}]")
    assert "has not ended after 500 steps" in notes(endless)[0]


def test_counts_span_new_executions_and_children(play):
    rehearsal = play(
        """
        retry: {behavior: CREATE_NEW_EXECUTION, interval: 1h, maxRetries: 5}
        tasks: [{id: call, type: Subflow, flowId: child}]
        """,
        others=[f"id: child\ntasks: [{{id: a, {POST}}}]"],
        script={"a": {"error": "HTTP_500", "times": 2}},
    )
    assert (rehearsal.state, rehearsal.elapsed_seconds, len(rehearsal.executions)) == ("SUCCESS", 7200, 6)


def test_unknown_outputs_are_said_and_fail_nothing(play):
    rehearsal = play(
        f"""
        inputs: [{{id: order, type: JSON}}, {{id: code, type: STRING, validator: "[0-9]+"}}]
        tasks:
          - {{id: a, {POST}, json: "{{{{ inputs.order.id }}}}", outputMapper: "({{data}}) => data.x.y"}}
          - {{id: nap, type: Sleep, duration: 1d}}
          - {{id: b, {POST}, idempotent: true}}
          - {{id: f, type: Function, code: "(c) => ({{n: c.state.steps.a.output.list.length}})"}}
          - {{id: check, type: Fail, condition: "{{{{ outputs.a.bad }}}}"}}
          - id: big
            type: If
            condition: "{{{{ outputs.f.n > 5 }}}}"
            then:
              - id: each
                type: ForEach
                values: "{{{{ outputs.a.list }}}}"
                tasks: [{{id: c, {POST}, json: "{{{{ item.value.id }}}}", retry: true}}]
        outputs:
          - {{id: n, type: INT, value: "{{{{ outputs.b.data.n }}}}"}}
          - {{id: status, value: "{{{{ outputs.b.code }}}}"}}
        """,
        script={"b": {"crash": True, "times": 1}, "c": {"error": "HTTP_503", "times": 1}},
    )
    assert set(states(rehearsal.execution).values()) == {"SUCCESS"}
    assert decisions(rehearsal.execution, "c") == ["retry", None]
    assert rehearsal.execution.outputs == {"n": "NOT_KNOWN", "status": 200}
    assert {
        "a needs what is not known: the input 'order'",
        "f needs what is not known: the outputs of 'a'",
        "big needs what is not known: the outputs of 'f'; its 'condition' is taken to be true",
    } <= set(notes(rehearsal))


def test_a_real_slip_still_fails_beside_unknown_outputs(play):
    rehearsal = play(
        f"""
        tasks:
          - {{id: a, {POST}}}
          - {{id: b, {POST}, onError: [{{codes: ["*"]}}]}}
          - {{id: c, type: Log, message: "{{{{ outputs.a.data.id }}}} {{{{ outputs.b.data.id }}}}"}}
        """,
        script={"b": {"error": "HTTP_400"}},
    )
    assert (rehearsal.execution.error.code, rehearsal.execution.error.task_id) == ("EXPRESSION_ERROR", "c")


def test_an_example_is_the_outputs_and_may_be_partial(play):
    rehearsal = play(f"""
        tasks:
          - {{id: a, {POST}, example: {{data: {{id: 7}}}}}}
          - {{id: b, type: Log, message: "{{{{ outputs.a.data.id }}}}"}}
          - {{id: c, type: Log, message: "{{{{ outputs.a.data.name }}}}"}}
        """)
    assert (rehearsal.state, messages(rehearsal.execution)) == ("SUCCESS", ["7"])
    assert notes(rehearsal) == ["c needs what is not known: the outputs of 'a'"]


def test_an_open_breaker_is_waited_for_on_the_virtual_clock(play):
    rehearsal = play(
        f"""
        dependencies: {{crm: {{breaker: {{failures: 2, cooldown: 1h}}}}}}
        tasks: [{{id: a, {POST}, dependency: crm, retry: {{codes: [transient], interval: 1s}}}}]
        """,
        script={"a": {"error": "HTTP_503", "times": 2}},
    )
    assert (rehearsal.state, rehearsal.elapsed_seconds) == ("SUCCESS", 3601)


def test_operators(play):
    flow = f"""
        tasks:
          - {{id: w, type: Wait, signal: go, timeout: 1d}}
          - {{id: a, {POST}}}
          - {{id: nap, type: Sleep, duration: "{{{{ kv('nap') }}}}"}}
        """
    operator = [
        {"action": "signal", "name": "go", "at": "1h"},
        {"action": "restart"},
        {"action": "kill", "at": "2h"},
    ]
    rehearsal = play(flow, script={"a": {"error": "X", "times": 1}}, operator=operator, kv={"nap": "9h"})
    assert (rehearsal.state, rehearsal.elapsed_seconds, len(rehearsal.calls("a"))) == ("KILLED", 7200, 2)
    with pytest.raises(Refusal, match="the operator's 'approve' is refused"):
        play(flow, operator=[{"action": "approve"}])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"cal": {}}, "has no task 'cal'; did you mean 'call'"),
        ({"block": {"error": "X"}}, "name a task inside it: call, log"),
        ({"log": {"crash": True}}, "cannot hang, take time or be interrupted"),
        ({"log": {"http": {}}}, "gets no HTTP reply"),
        ({"call": {"error": "X", "hang": True}}, "'error' or 'hang', not both"),
        ({"call": {"eror": "X"}}, "did you mean 'error'"),
    ],
)
def test_a_script_that_cannot_take_effect_is_refused(play, script, cause):
    inside = f"[{{id: call, {POST}}}, {{id: log, type: Log, message: x}}]"
    with pytest.raises(Refusal, match=cause):
        play(f"tasks: [{{id: block, type: Sequential, tasks: {inside}}}]", script=script)

"""The warnings of `validate` that come from a flow's failure policy."""

import pytest

GET = "type: Http, uri: 'https://a.example'"
POST = f"{GET}, method: POST"
VERIFY = f"verify: {{task: {{id: look, {GET}}}, happened: 'true'}}"
READER = "{id: b, type: Log, message: '{{ outputs.a.id %s }}'}"
SWITCH = "inputs: [{id: x, type: SELECT, values: [p, q]}]\ntasks: [{id: a, type: Switch, value: '{{ inputs.x }}', %s}]"
SLOW = f"{{id: a, {GET}, retry: {{codes: [transient], interval: 1m, maxRetries: 5}}}}"
SLA = "sla: [{id: quick, type: MAX_DURATION, duration: 2m}]"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (
            f"tasks: [{{id: a, {POST}, retry: {{codes: [TIMEOUT]}}}}]",
            "it retries TIMEOUT, after which its write",
        ),
        ("retry: {maxRetries: 1}\ntasks: [{id: a, type: Shell, commands: [x]}]", "add 'verify'"),
        (f"tasks: [{{id: a, {GET}, retry: {{maxRetries: 1}}}}]", "'*' also retries 4xx"),
        (
            f"tasks: [{{id: s, type: Sequential, timeout: 2m, tasks: [{SLOW}]}}]",
            "wait 5m in all, but the timeout of 's'",
        ),
        (f"{SLA}\ntasks: [{SLOW}]", "but the SLA 'quick' ends them after 2m"),
        (f"tasks: [{{id: a, {GET}, skippable: true}}, {READER % ''}]", "no outputs, but 'b' reads them"),
        (SWITCH % "cases: {p: [{id: r, type: Return}]}", "it has no fallback"),
        ("tasks: [{id: a, type: Switch, value: p, cases: {p: [{id: r, type: Return}]}}]", "no fallback"),
    ],
)
def test_what_is_unwise_is_warned_of(load, text, warning):
    (found,) = load(text).warnings
    assert warning in found.message
    assert found.message.startswith("task 'a': ")
    assert found.line > 1


@pytest.mark.parametrize(
    "text",
    [
        f"tasks: [{{id: a, {POST}, retry: true}}]",
        f"tasks: [{{id: a, {POST}, retry: {{codes: [TIMEOUT]}}, idempotent: true}}]",
        f"tasks: [{{id: a, {POST}, retry: {{codes: [TIMEOUT]}}, {VERIFY}}}]",
        f"tasks: [{{id: a, {POST}, retry: {{codes: [TIMEOUT]}}, accepted: {{repeated: It is a ping.}}}}]",
        f"tasks: [{{id: a, {GET}, retry: [{{codes: ['*']}}, {{codes: [HTTP_4*], maxRetries: 0}}]}}]",
        f"tasks: [{{id: s, type: Sequential, timeout: 6m, tasks: [{SLOW}]}}]",
        f"{SLA}\ntasks: [{{id: r, type: Return}}]\nfinally: [{SLOW}]",
        f"tasks: [{{id: a, {GET}, skippable: true}}, {READER % '?? 0'}]",
        f"tasks: [{{id: a, {GET}, skippable: {{outputSchema: {{type: object}}}}}}, {READER % ''}]",
        SWITCH % "cases: {p: [{id: r, type: Return}], q: []}",
        SWITCH % "defaults: [{id: r, type: Return}]",
        SWITCH % "cases: {p: [{id: r, type: Return}]}, onError: [{codes: [NO_MATCH]}]",
    ],
)
def test_a_sound_flow_gets_no_warning(load, text):
    assert load(text).warnings == []

"""Each kind of finding: a flow that shows it, and the same flow mended."""

from string import Template
from textwrap import dedent

import pytest

from stanchion.rehearsal import drill

PARTS = {
    "GET": "type: Http, uri: 'https://a.example'",
    "POST": "type: Http, method: POST, uri: 'https://a.example'",
    "ALERT": "errors: [{id: alert, type: CreateTask, title: '{{ error.message }}'}]",
    "VERIFY": "verify: {task: {id: look, type: Http, uri: 'https://a.example'}, happened: '{{ outputs.look.data }}'}",
    "UNDO": "undo: [{id: back, type: Http, method: DELETE, uri: 'https://a.example'}]",
}

#: The finding, its task, the flow, and what stands for `$X` in the flawed and in the mended one.
CASES = {
    "a failure ends the execution": ("untold", "a", "tasks: [{id: a, $GET}]\n$X", "", "$ALERT"),
    "a log line tells nobody": (
        "untold", "a", "tasks: [{id: a, $GET}]\nerrors: [{id: e, $X}]", "type: Log, message: x",
        "type: Slack, connection: ops, messageText: x",
    ),
    "a link swallows it": (
        "untold", "a", "tasks: [{id: a, $GET, onError: [{codes: [HTTP_404]$X}]}]\n$ALERT", "",
        ", tasks: [{id: t, type: CreateTask, title: x}]",
    ),
    "in a branch that the inputs do not take": (
        "untold", "a",
        "tasks: [{id: s, type: Switch, value: x, cases: {x: [], y: [{id: a, $GET, runIf: 'false'$X}]}}]", "",
        ", hold: true",
    ),
    "behind an early End": (
        "untold", "a", "tasks: [{id: e, type: End, runIf: 'true'}, {id: a, $GET}]\n$X", "", "$ALERT",
    ),
    "behind an edge": (
        "untold", "a",
        "tasks: [{id: g, type: Graph, tasks: [{id: r, type: Return, next: [{goto: a, when: 'false'}]}, "
        "{id: a, $GET}]}]\n$X",
        "", "$ALERT",
    ),
    "a wide retry": ("repeated", "a", "tasks: [{id: a, $POST, retry: {codes: [$X]}}]\n$ALERT", "'*'", "transient"),
    "a lost connection": (
        "repeated", "a", "tasks: [{id: a, $POST, retry: [{codes: ['*']}, {codes: [TIMEOUT$X], maxRetries: 0}]}]\n"
        "$ALERT",
        "", ", NETWORK_DROPPED",
    ),
    "a new execution": (
        "repeated", "a",
        "accepted: {notUndone: x}\n"
        "tasks: [{id: a, $POST$X}, {id: b, $GET, retry: {behavior: CREATE_NEW_EXECUTION}}]\n$ALERT",
        "", ", $UNDO",
    ),
    "no undo": ("notUndone", "a", "tasks: [{id: a, $POST$X}, {id: b, $GET}]\n$ALERT", "", ", $UNDO, $VERIFY"),
    "an undo that may not run": ("notUndone", "a", "tasks: [{id: a, $POST, $UNDO$X}]\n$ALERT", "", ", $VERIFY"),
    "a code that the task cannot have": (
        "neverFires", "a", "tasks: [{id: a, $GET, retry: {codes: [BUSY]}$X}]\n$ALERT", "",
        ", errorMapper: '(e) => ({code: e.payload?.response?.body?.code ?? e.code, message: e.message})'",
    ),
    "a link behind another": (
        "neverFires", "s",
        "accepted: {untold: x}\n"
        "tasks: [{id: s, type: Sequential, onError: [{codes: [HTTP_4*]}], tasks: [{id: a, $GET$X}]}]",
        ", allowFailure: true", "",
    ),
    "a handler reads the failed task": (
        "breaks", "e",
        "hold: false\naccepted: {untold: x}\ntasks: [{id: a, $GET}]\nerrors: [{id: e, type: Log, message: '{{ $X }}'}]",
        "outputs.a.data.id", "error.code",
    ),
    "a later task reads it": (
        "breaks", "b",
        "accepted: {untold: x}\n"
        "tasks: [{id: a, $GET, onError: [{codes: ['*']$X}]}, {id: b, type: Log, message: '{{ outputs.a.data }}'}]",
        "", ", outputs: {data: none}",
    ),
}  # fmt: skip


def written(text, x=""):
    return Template(Template(dedent(text)).safe_substitute(X=x)).substitute(PARTS)


def found(report):
    return [(each.kind, each.task_id) for each in report.findings if not each.accepted]


@pytest.mark.parametrize("name", CASES)
def test_a_flaw_is_found_and_its_mending_is_clean(load, name):
    kind, task, text, flawed, mended = CASES[name]
    assert found(drill(load(written(text, flawed)))) == [(kind, task)]
    assert found(drill(load(written(text, mended)))) == []


def test_the_matrix(load):
    report = drill(
        load(
            written(
                "tasks: [{id: a, $POST, timeout: 10s, retry: {codes: [transient, HTTP_409], interval: 1m}}]"
            )
        )
    )
    assert [
        (each.kind, each.code, each.state, each.calls, each.elapsed_seconds) for each in report.trials
    ] == [
        ("transient", "HTTP_503", "FAILED", 4, 180),
        ("permanent", "HTTP_400", "FAILED", 1, 0),
        ("timeout", "TIMEOUT", "FAILED", 1, 10),
        ("crash", "INTERRUPTED", "FAILED", 1, 0),
        ("named", "HTTP_409", "FAILED", 4, 180),
    ]
    assert report.findings[0].causes[0] == "a=HTTP_503"


def test_an_acceptance_covers_its_kind_and_what_is_inside(load):
    text = """
        tasks:
          - {id: s, type: Sequential, accepted: {untold: It is watched.}, tasks: [{id: a, $POST}]}
          - {id: b, $GET}
        """
    report = drill(load(written(text)))
    assert [(each.kind, each.task_id, each.accepted) for each in report.findings] == [
        ("untold", "a", "It is watched."),
        ("notUndone", "a", None),
        ("untold", "b", None),
    ]


@pytest.mark.parametrize(
    ("other", "is_clean"),
    [
        ("triggers: [{id: t, type: ErrorTrigger, after: 3}]\ntasks: [{id: x, type: Return}]", True),
        ("triggers: [{id: t, type: ErrorTrigger, codes: [X]}]\ntasks: [{id: x, type: Return}]", False),
        ("tasks: [{id: x, type: Subflow, flowId: main}]", True),
    ],
)
def test_another_flow_can_be_the_one_that_is_told(load, other, is_clean):
    assert (
        drill(load(written("tasks: [{id: a, $GET}]")), others=[load(f"id: other\n{other}")]).clean is is_clean
    )

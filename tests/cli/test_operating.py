"""What an operator does next. Where the output suggests a command, the tests run that very command."""

from support.cli import finish, offered
from support.service import Reply

FAILING = """
tasks:
  - {id: first, type: Http, method: POST, uri: $URL/first}
  - {id: second, type: Fail, errorMessage: broken}
  - {id: third, type: Log, message: reached}
"""


def test_skipping_an_item_of_a_loop(cli):
    flow = """
    tasks:
      - id: each
        type: Loop
        values: [fine, "it's $(odd)"]
        tasks:
          - id: call
            type: Fail
            condition: "{{ item.index == 1 }}"
            skippable: {outputSchema: {type: object, required: [n], properties: {n: {type: integer}}}}
    """
    (skip,) = offered(cli("run", cli.write(flow), exits=1).stdout, "skip")
    assert skip[2:] == ["call", "--index", "1", "--output", '{"n": <integer>}']
    assert "not JSON" in cli.refusal(*skip)
    text = cli(*skip[:-1], '{"n": 7}', "--reason", "done by phone").stdout
    assert "✓ SUCCESS" in text and "ERROR" not in text
    cli("comment", skip[1], "The customer knows")
    shown = cli("show", skip[1]).stdout
    assert "↷ [it's $(odd)]" in shown and 'outputs: {"n": 7}' in shown
    assert ": done by phone" in shown and ": The customer knows" in shown


def test_show_says_why_and_flags_a_write_that_may_have_happened(cli, service):
    service.script("/pay", Reply(500), Reply(drop=True))
    flow = """
    tasks:
      - id: pay
        type: Http
        method: POST
        uri: $URL/pay
        errorMapper: "e => e.code === 'HTTP_500' ? {code: 'BUSY', message: 'try later'} : e"
        retry: [{codes: [BUSY], interval: 10ms}, {codes: [transient]}]
    """
    text = cli("run", cli.write(flow), exits=1).stdout
    assert "pay is a write that got no answer" in text
    shown = cli(*offered(text, "show")[0]).stdout
    assert "BUSY: try later" in shown and "mapped from HTTP_500 (transient)" in shown
    assert "→ retry 1 of 3 for BUSY, after 10ms" in shown
    assert "→ not retried: the write may have happened" in shown
    assert "this write may have happened already" in cli(*offered(text, "restart")[0], "--dry-run").stdout
    assert len(service.calls("/pay")) == 2


def test_restarting_on_a_mended_file(cli, service):
    id = cli.json("run", cli.write(FAILING), exits=1)["id"]
    mended = cli.write(FAILING.replace("type: Fail, errorMessage: broken", "type: Log, message: mended"))
    preview = cli.json("restart", id, "--flow", mended, "--dry-run")
    assert ([run["taskId"] for run in preview["again"]], preview["revision"]) == (["second"], 2)
    assert "the file holds 'default.other'" in cli.refusal(
        "restart", id, "--flow", cli.write(FAILING, "other")
    )
    assert "no task 'nowhere'" in cli.refusal("replay", id, "--flow", mended, "--from", "nowhere")
    assert cli.json("restart", id, "--latest", "--dry-run")["revision"] == 1

    restarted = cli.json("restart", id, "--flow", mended)
    assert (restarted["state"], restarted["revision"]) == ("SUCCESS", 2)
    replayed = cli.json("replay", id, "--from", "third")
    assert (replayed["state"], replayed["replayOf"]) == ("SUCCESS", id)
    assert len(service.calls("/first")) == 1


def test_answering_each_kind_of_wait(cli):
    flow = """
    tasks:
      - {id: form, type: Pause, onResume: [{id: list, type: FILE}]}
      - {id: paid, type: Wait, signal: "it's paid"}
      - {id: ask, type: Approval, message: "Ship {{ read(outputs.form.onResume.list) }}, {{ outputs.paid.data.n }}?"}
    """
    (cli.folder / "list.txt").write_text("bolts")
    (resume,) = offered(cli("run", cli.write(flow), exits=3).stdout, "resume")
    assert resume[-1] == "list=<string>"
    (signal,) = offered(cli(*resume[:-1], "list=list.txt", exits=3).stdout, "signal")
    text = cli(*signal, "--data", '{"n": 2}', "--reason", "seen at the bank", exits=3).stdout
    assert "ask: Ship bolts, 2?" in text
    rejected = cli.json(*offered(text, "reject")[0], "--reason", "too dear", exits=1)
    assert rejected["error"]["code"] == "REJECTED"
    assert {"it's paid — seen at the bank", "too dear"} <= {each["text"] for each in rejected["activity"]}


def test_answering_a_subflow_through_its_parent(cli):
    parent = cli.write(
        "tasks: [{id: call, type: Subflow, flowId: child}, {id: b, type: Log, message: after}]"
    )
    child = cli.write("tasks: [{id: ask, type: Approval}]", "child")
    id = cli.json("run", parent, child, exits=3)["id"]
    assert "b: after" in cli("approve", id).stdout


def test_a_wait_with_a_time_limit_says_how_to_answer_it_meanwhile(cli):
    process = cli.start("run", cli.write("tasks: [{id: ask, type: Approval, timeout: 2d}]"))
    while not offered(line := process.stdout.readline(), "approve"):
        assert line
    assert cli.json(*offered(line, "approve")[0])["state"] == "SUCCESS"
    assert "✓ SUCCESS" in finish(process).stdout

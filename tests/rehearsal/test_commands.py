"""`explain`, `test` and `drill`, as processes; and the same through the server."""

import subprocess
import sys
from xml.etree import ElementTree

from support.server import Server, ok
from support.service import Reply

FLOW = """
    inputs: [{id: token, type: SECRET}]
    retry: {codes: [transient], interval: 0.01, maxRetries: 2}
    tasks:
      - {id: find, type: Http, uri: $URL/find, headers: {X-Key: "{{ inputs.token }}"}}
      - {id: say, type: Log, message: "Found {{ outputs.find.data.id }}"}
      - {id: sign, type: Approval}
      - id: send
        type: Http
        method: POST
        uri: $URL/send
        timeout: 1h
        onError: [{codes: [HTTP_409]}]
    """


def test_explain(cli, tmp_path):
    file = cli.write(FLOW)
    policy = cli("explain", file).stdout
    assert "On a transient error, it is retried up to 2 times, after 10ms (from the flow)." in policy
    assert "At worst: 3 calls in 3h." in policy

    document = cli.json("explain", file, "--fail", "find=HTTP_503:1", "--fail", "find=TIMEOUT:1")
    assert (document["state"], document["elapsedSeconds"], document["id"]) == ("PAUSED", 0.02, "")
    assert [each["decision"] for each in document["taskRuns"][0]["attempts"]] == ["retry", "retry", None]

    told = cli("explain", file, "--fail", "send=TIMEOUT").stdout
    assert "+1h  ✗ send attempt 1 fails with TIMEOUT; the write may have happened" in told
    assert "say needs what is not known: the outputs of 'find'" in told
    assert "sign is taken to be answered at once" in told
    assert not (tmp_path / "home").exists()

    assert "did you mean 'send'" in cli.refusal("explain", file, "--fail", "sent=X")
    assert "TIMES from 1" in cli.refusal("explain", file, "--fail", "send=X:0")


def test_a_real_failure_becomes_a_test(cli, service, tmp_path):
    service.script("/find", Reply(json={"id": "1e3", "echo": "hunter2-secret"}))
    service.script("/send", Reply(503), Reply(503), Reply(400, {"why": "hunter2-secret is wrong"}))
    file = cli.write(FLOW)
    paused = cli.json("run", file, "-i", "token=hunter2-secret", exits=3)
    cli("approve", paused["id"], exits=1)

    written = cli("test", "--from", paused["id"]).stdout
    assert "hunter2" not in written
    (tmp_path / "main.test.yaml").write_text(written)
    passed = cli("test").stdout
    assert "✓ HTTP_400 in send" in passed
    assert "has used 0 of 1 error links, 1 of 1 retry strategies" in passed
    assert "Found 1e3" in [line["message"] for line in cli.json("explain", file)["logs"]]
    assert len(cli.json("list")) == 1


def test_a_signal_sent_with_a_reason_is_repeated_by_its_name(cli, tmp_path):
    file = cli.write("id: main\ntasks: [{id: w, type: Wait, signal: paid}, {id: f, type: Fail}]")
    paused = cli.json("run", file, exits=3)
    failed = cli.json("signal", paused["id"], "paid", "--reason", "by phone", exits=1)
    assert [each["text"] for each in failed["activity"]] == ["paid — by phone"]
    (tmp_path / "main.test.yaml").write_text(cli("test", "--from", paused["id"]).stdout)
    assert "1 passed" in cli("test").stdout


def test_differences_junit_and_slips(cli, tmp_path):
    cli.write(FLOW)
    (tmp_path / "main.test.yaml").write_text(
        "\ufefftests:\r\n"
        "  - {name: café, script: {find: {error: HTTP_404}},\r\n"
        "     expect: {state: SUCCESS, tasks: {find: {attempts: 2}}}}\r\n"
        "  - {name: waits, expect: {state: PAUSED}}\r\n"
    )
    shown = cli("test", "--junit", "out/report.xml", exits=1).stdout
    assert 'state: expected "SUCCESS", got "FAILED"\n      tasks.find.attempts: expected 2, got 1' in shown
    cases = ElementTree.parse(tmp_path / "out/report.xml").iter("testcase")
    assert [(case.get("name"), len(case)) for case in cases] == [("café", 1), ("waits", 0)]

    (tmp_path / "main.test.yaml").write_text("tests:\n  - {name: x, expect: {stat: FAILED}}")
    assert "main.test.yaml:2:24: 'expect' has no key 'stat'; did you mean 'state'?" in cli.refusal("test")


def test_drill_exits_1_until_its_findings_are_accepted(cli):
    assert "✗ untold find" in cli("drill", cli.write(FLOW), exits=1).stdout
    assert cli.json("drill", cli.write(FLOW + "accepted: {untold: It is watched.}"))["clean"]


def test_the_fixture(cli, tmp_path):
    cli.write(FLOW)
    (tmp_path / "test_it.py").write_text(
        "def test_it(rehearse):\n"
        "    assert rehearse('main.yaml').state == 'PAUSED'\n"
        "    rehearse('main.yaml', script={'find': {'error': 'X'}}, expect={'error': 'Y'})\n"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--disable-plugin-autoload",
        "-p",
        "stanchion.rehearsal.pytest_plugin",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert 'error: expected "Y", got "X"' in result.stdout


def test_through_the_server():
    child = "id: child\nnamespace: %s\ntasks: [{id: inner, type: Fail}]"
    source = """
        id: draft
        namespace: shop
        tasks:
          - {id: theirs, type: Subflow, namespace: bank, flowId: child}
          - {id: rare, type: Http, uri: "https://a.example", runIf: "false", retry: {codes: [BUSY], interval: 1h}}
          - {id: ours, type: Subflow, flowId: child}
        """
    with Server() as server:
        server.save(child % "shop")
        server.save(child % "bank")
        editor = server.client(server.token("editor", "shop"))
        failures = [{"task": "rare", "code": "BUSY", "times": 2}]
        document = ok(editor.post("/rehearsals/explain", json={"source": source, "failures": failures}))
        assert [(run["taskId"], run["state"]) for run in document["taskRuns"]] == [
            ("theirs", "SUCCESS"),  # this editor may not see that flow
            ("rare", "SUCCESS"),
            ("ours", "FAILED"),
        ]
        assert (document["elapsedSeconds"], document["timeline"][-1]["state"]) == (7200, "FAILED")
        report = ok(editor.post("/rehearsals/drill", json={"source": source}))
        assert ("neverFires", "rare") in [(each["kind"], each["taskId"]) for each in report["findings"]]
        assert ok(server.api.get("/executions"))["items"] == []

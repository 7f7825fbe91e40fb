"""Signals, crashes and kills from another process."""

import json
import signal

import pytest

from support.cli import finish, offered
from support.service import Reply

WRITES = """
tasks:
  - {id: first, type: Http, method: POST, uri: $URL/first}
  - {id: second, type: Http, method: POST, uri: $URL/second, onError: [{codes: [INTERRUPTED]}]}
finally:
  - {id: tidy, type: Log, message: tidied}
"""


@pytest.fixture
def hanging(cli, service):
    service.script("/second", Reply(hang=True))
    process = cli.start("run", cli.write(WRITES))
    service.wait_for("/second")
    return process


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_the_execution_recoverable_and_says_how(cli, number, code):
    flow = "tasks: [{id: a, type: Log, message: begun}, {id: b, type: Wait, until: '2999-01-01T00:00:00Z'}]"
    process = cli.start("run", cli.write(flow))
    while "waits until" not in (line := process.stdout.readline()):  # Lines come as things happen.
        assert line
    process.send_signal(number)
    advice = finish(process, code).stderr
    assert offered(advice, "recover") == [["recover"]]
    assert cli.json(*offered(advice, "kill")[0])["state"] == "KILLED"


def test_ctrl_c_lets_a_write_under_way_finish(cli, service):
    service.script("/first", Reply(delay=0.3))
    process = cli.start("run", cli.write(WRITES), "--json")
    service.wait_for("/first")
    process.send_signal(signal.SIGINT)
    assert finish(process, 130).stdout == ""
    assert not service.calls("/second")
    assert [each["state"] for each in cli.json("recover")] == ["SUCCESS"]
    assert (len(service.calls("/first")), len(service.calls("/second"))) == (1, 1)


def test_after_kill_9_recover_repeats_no_write(cli, service, hanging):
    hanging.kill()
    hanging.wait()
    row = cli("list", "--unfinished").stdout.splitlines()[1]
    assert row.endswith("orphaned")
    shown = cli("show", row.split()[0]).stdout
    assert "Orphaned" in shown
    text = cli(*offered(shown, "recover")[0]).stdout
    assert "second: INTERRUPTED" in text and "✓ SUCCESS" in text
    assert (len(service.calls("/first")), len(service.calls("/second"))) == (1, 1)
    assert cli("recover", "--due").stdout == "There is nothing to recover.\n"


def test_kill_from_a_second_process(cli, hanging):
    (listed,) = cli.json("list")
    killed = json.loads(cli("kill", listed["id"], "--reason", "wrong account", "--json").stdout)
    assert (killed["state"], killed["activity"][0]["text"]) == ("KILLED", "wrong account")
    text = finish(hanging, 1).stdout
    assert "tidy: tidied" in text and "second is a write that got no answer" in text
    assert "already ended as KILLED" in cli.refusal("kill", listed["id"])

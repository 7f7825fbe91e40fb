"""Held tasks, incidents and breakers from the command line, alone and through a server."""

import signal

import pytest

import stanchion

from support.cli import finish, offered
from support.outage_flows import calling
from support.server import Server
from support.service import Reply


@pytest.fixture(params=["local", "remote"])
def anywhere(request, monkeypatch):
    if request.param == "local":
        yield
        return
    with Server() as server:
        monkeypatch.setenv("STANCHION_URL", server.url)
        monkeypatch.setenv("STANCHION_TOKEN", server.admin_token)
        yield


def failing(service, times, keys="", method="GET"):
    """The ids of so many executions, made in this process."""
    return [stanchion.run(stanchion.loads(calling(service.url, keys, method))).id for _ in range(times)]


def test_a_held_task_is_shown_with_commands_that_work(anywhere, cli, service):
    service.script("/crm", Reply(503), Reply(503), Reply(503), Reply())
    flow = cli.write(calling(service.url, "hold: true"))
    held = cli("run", flow, exits=3).stdout
    assert "call is held: HTTP_503" in held and "held after HTTP_503" in held
    (retry,), (skip,), (fail,) = (offered(held, name) for name in ("retry", "skip", "fail"))
    assert "call is held" in cli(*retry, exits=3).stdout
    assert cli.json(*fail, "--reason", "gave up", exits=1)["error"]["code"] == "HTTP_503"
    assert cli.json("skip", *failing(service, 1, "hold: true"), *skip[2:])["state"] == "SUCCESS"


def test_an_incident_is_previewed_and_then_mended_without_its_unknown_outcomes(anywhere, cli, service):
    service.script("/crm", *[Reply(drop=True)] * 3, Reply())
    safe, unsure = failing(service, 2, "idempotent: true", "POST"), failing(service, 1, method="POST")
    listing = cli("incidents").stdout
    assert "shop.sync call: NETWORK_DROPPED" in listing and "3 executions" in listing
    (restart,) = offered(listing, "incidents restart")

    assert "--yes" in cli.refusal(*restart)
    preview = cli(*restart, "--dry-run").stdout
    assert "call would run again in 2" in preview and f"{unsure[0]}  call may have happened" in preview
    assert len(service.calls("/crm")) == 3

    assert cli.json(*restart, "--yes", "--rate", "100") == {
        "states": dict.fromkeys(safe, "SUCCESS"),
        "refused": {},
    }
    assert "1 SUCCESS" in cli("incidents", "skip", restart[-1], "--yes", "--include-unknown").stdout
    assert (cli.json("incidents"), len(service.calls("/crm"))) == ([], 5)


def test_ctrl_c_stops_a_mending_and_the_rest_can_be_confirmed_later(anywhere, cli, service):
    service.script("/crm", *[Reply(503)] * 3, Reply())
    failing(service, 3)
    restart = ("incidents", "restart", cli.json("incidents")[0]["id"])
    process = cli.start(*restart, "--yes", "--rate", "0.01")
    service.wait_for("/crm", 4)
    process.send_signal(signal.SIGINT)
    assert "still in the incident" in finish(process, exits=130).stderr

    terminal = cli.on_terminal(*restart)
    terminal.wait_for("Restart 2 executions, 5 a second")
    terminal.type("y\n")
    assert (terminal.finish(), "2 of 2" in terminal.text, len(service.calls("/crm"))) == (0, True, 6)


def test_a_task_waits_in_view_for_a_tripped_breaker(anywhere, cli, service):
    flow = cli.write(calling(service.url))
    cli("run", flow)
    assert "did you mean 'crm'" in cli.refusal("dependencies", "trip", "crn")
    (reset,) = offered(cli("dependencies", "trip", "crm").stdout, "dependencies reset")

    terminal = cli.on_terminal("run", flow)
    terminal.wait_for("waits for a breaker")
    shown = cli("show", cli.json("list")[-1]["id"]).stdout
    assert "call: Waiting, as the breaker of 'crm' is open" in shown.partition("Tasks")[0]
    assert (cli.json(*offered(shown, "dependencies")[0])[0]["state"], len(service.calls("/crm"))) == (
        "TRIPPED",
        1,
    )

    cli(*reset)
    assert terminal.finish() == 0


def test_findings_and_undos_are_told(cli, service):
    service.script("/charge", Reply(drop=True))
    flow = cli.write("""
        tasks:
          - id: charge
            type: Http
            method: POST
            uri: $URL/charge
            verify: {task: {id: look, type: Return, format: x}, happened: "true"}
            undo: [{id: refund, type: Sleep, duration: 0.3}]
          - id: each
            type: ForEach
            values: [a, b]
            tasks:
              - id: book
                type: Return
                format: x
                undo: [{id: cancel, type: Fail, condition: "{{ item.index == 1 }}"}]
          - {id: ship, type: Fail}
    """)
    terminal = cli.on_terminal("run", flow)
    assert terminal.finish() == 1
    for text in (terminal.text, cli("show", cli.json("list")[0]["id"]).stdout):
        assert "The undo of book failed" in text and "Undone: charge, book" in text
        assert "verified: it happened  undone" in text and "1 undo failed" in text
        assert "refund (undo)" in text and "look (verify)" in text

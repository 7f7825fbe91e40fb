"""Held tasks, incidents and breakers through the API."""

import time

import pytest

from support.outage_flows import calling
from support.server import ok
from support.service import Reply


@pytest.fixture
def fail(server, service):
    """Runs the flow so many times while its service is down, and brings the service back."""

    def fail(times=1, keys="", method="GET", reply=None):
        service.script("/crm", reply or Reply(503))
        ids = [server.run(calling(service.url, keys, method))["id"] for _ in range(times)]
        service.script("/crm", Reply())
        return ids

    return fail


def ended(api, mending):
    while (now := ok(api.get(f"/mendings/{mending['id']}")))["state"] == "RUNNING":
        time.sleep(0.01)
    return now


def rested(api, ids):
    return [ok(api.get(f"/executions/{id}?wait=true"))["state"] for id in ids]


def test_a_held_task_is_in_the_inbox_until_it_is_retried_skipped_or_failed(server, api, fail):
    ids = fail(3, "hold: true")
    holds = ok(api.get("/inbox/holds"))["items"]
    assert [(each["executionId"], each["error"]["code"], each["skippable"]) for each in holds] == [
        (id, "HTTP_503", True) for id in ids
    ]
    assert ok(api.get("/inbox/holds?limit=2"))["next"] == ids[1]
    assert ok(server.client(server.token("viewer")).get("/inbox/holds"))["items"] == []
    assert "stanchion_executions_held 3.0" in api.get(f"{server.url}/metrics").text

    body = {"task": "call", "reason": "seen"}
    answers = [
        ok(api.post(f"/executions/{id}/{verb}?wait=true", json=body))
        for id, verb in zip(ids, ("retry", "skip", "fail"), strict=True)
    ]

    assert [each["state"] for each in answers] == ["SUCCESS", "SUCCESS", "FAILED"]
    assert ok(api.get("/inbox/holds"))["items"] == []
    assert api.post(f"/executions/{ids[0]}/retry").status_code == 409
    audit = ok(api.get("/audit"))["items"]
    assert [each["action"] for each in audit if "seen" in (each["detail"] or "")] == [
        "execution.fail",
        "execution.skip",
        "execution.retry",
    ]


def test_an_incident_is_previewed_and_only_what_was_shown_is_mended(api, fail):
    ids = fail(2) + fail(1, "hold: true")
    (incident,) = ok(api.get("/incidents"))
    path = f"/incidents/{incident['id']}"
    assert (incident["count"], incident["held"], sum(incident["trend"])) == (3, 1, 3)
    assert [(each["executionId"], each["again"]) for each in ok(api.post(f"{path}/preview"))["ready"]] == [
        (id, ["call"]) for id in ids
    ]
    later = fail()

    mending = ended(api, ok(api.post(f"{path}/mend", json={"only": ids, "rate": 500})))

    assert (mending["state"], mending["done"], mending["total"], mending["refused"]) == ("DONE", 3, 3, 0)
    assert [step["executionId"] for step in mending["steps"]] == ids
    assert rested(api, ids + later) == ["SUCCESS"] * 3 + ["FAILED"]
    ended(api, ok(api.post(f"{path}/mend", json={"action": "skip"})))
    assert (rested(api, later), api.get(path).status_code) == (["SUCCESS"], 404)


def test_a_write_that_may_have_happened_is_repeated_only_on_request(api, fail, service):
    ids = fail(method="POST", reply=Reply(drop=True))
    path = f"/incidents/{ok(api.get('/incidents'))[0]['id']}"
    assert ok(api.post(f"{path}/preview"))["unknown"][0]["unknown"] == ["call"]
    assert (ok(api.post(f"{path}/mend"))["total"], len(service.calls("/crm"))) == (0, 1)
    ended(api, ok(api.post(f"{path}/mend", json={"includeUnknown": True})))
    assert (rested(api, ids), len(service.calls("/crm"))) == (["SUCCESS"], 2)


def test_a_mending_can_be_stopped_and_only_one_runs_for_an_incident(api, fail):
    ids = fail(3)
    path = f"/incidents/{ok(api.get('/incidents'))[0]['id']}"
    mending = ok(api.post(f"{path}/mend", json={"rate": 0.001}))
    assert (mending["state"], mending["done"], mending["total"]) == ("RUNNING", 1, 3)
    assert api.post(f"{path}/mend").status_code == 409

    assert ok(api.post(f"/mendings/{mending['id']}/stop"))["state"] == "STOPPED"

    assert rested(api, ids) == ["SUCCESS", "FAILED", "FAILED"]
    ended(api, ok(api.post(f"{path}/mend", json={"rate": 500})))
    assert [(each["state"], each["done"]) for each in ok(api.get("/mendings"))] == [
        ("DONE", 2),
        ("STOPPED", 1),
    ]


@pytest.mark.parametrize("body", [{"rate": 0}, {"action": "skip", "latest": True}, {"output": {}}])
def test_a_remedy_that_makes_no_sense_is_refused(api, fail, body):
    ids = fail()
    refused = api.post(f"/incidents/{ok(api.get('/incidents'))[0]['id']}/mend", json=body)
    assert (refused.is_client_error, rested(api, ids)) == (True, ["FAILED"])


def test_a_tripped_breaker_holds_calls_until_it_is_reset(server, api, service):
    server.save(calling(service.url))
    assert (
        ok(api.post("/dependencies/shop/crm/trip", json={"reason": "upgrade"}))["trippedBy"] == "token:admin"
    )
    id = ok(api.post("/executions/shop/sync"))["id"]
    (crm,) = ok(api.get("/dependencies"))
    assert (crm["state"], crm["flows"]["sync"]["breaker"]["cooldown"]) == ("TRIPPED", 30)
    gauge = 'stanchion_breaker_state{dependency="crm",namespace="shop",state="TRIPPED"} 1.0'
    assert gauge in api.get(f"{server.url}/metrics").text
    assert service.calls("/crm") == []

    ok(api.post("/dependencies/shop/crm/reset"))

    assert rested(api, [id]) == ["SUCCESS"]
    assert api.post("/dependencies/shop/crn/trip").status_code == 404


def test_other_namespaces_see_none_of_it(server, api, fail):
    fail(2, "hold: true")
    ok(api.post(f"/incidents/{ok(api.get('/incidents'))[0]['id']}/mend", json={"only": []}))
    outsider = server.client(server.token("admin", "shopping"))
    assert [ok(outsider.get(path)) for path in ("/incidents", "/mendings", "/dependencies")] == [[]] * 3
    assert ok(outsider.get("/inbox/holds"))["items"] == []

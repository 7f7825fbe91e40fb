"""What a caller must not learn, or have ignored, by a side door."""

import json

from stanchion.server import access

from support.sample_flows import FORM, HELLO, UPLOAD
from support.server import ok

HOOKED = """
# POST to /api/v1/executions/webhook/shop/hooked/plain-1
id: hooked
namespace: shop
triggers:
  - {id: hook, type: Webhook, key: plain-1, signature: {preset: github, secret: 'quoted-2'}}
  - id: other
    type: Webhook
    key: >-
      folded-3
  - {id: third, type: Webhook, key: "{{ secret('KEY') }}"}
tasks: [{id: note, type: Log, message: hello}]
"""


def test_a_viewer_cannot_read_what_would_start_a_webhook(server):
    execution = server.run(HOOKED)
    viewer, operator = (server.client(server.token(role)) for role in ("viewer", "operator"))
    masked = HOOKED.replace("/plain-1", "/******")
    for written in ("plain-1", "'quoted-2'", ">-\n      folded-3"):
        masked = masked.replace(written, '"******"')

    for path in ("/flows/shop/hooked", f"/executions/{execution['id']}/flow"):
        assert ok(viewer.get(path))["source"] == masked
        assert ok(operator.get(path))["source"] == HOOKED


def test_a_file_of_another_namespace_is_refused_however_it_is_spelt(server):
    server.save(HELLO)
    server.save(UPLOAD.replace("namespace: shop", "namespace: payroll"))
    upload = server.api.post("/executions/payroll/upload", files={"report": ("pay.csv", b"x")})
    uri, operator = ok(upload)["inputs"]["report"], server.client(server.token("operator", "shop"))
    in_json = json.dumps([uri])

    for text in (f" {uri}\n", in_json, in_json.replace("/", r"\/"), in_json.replace("s", r"\u0073")):
        assert operator.post("/executions/shop/hello", json={"name": text}).status_code == 403


def test_a_file_that_may_hold_a_secret_stays_in_its_execution(server):
    server.save(UPLOAD)
    paused = server.run(FORM + "inputs: [{id: pin, type: SECRET}]", {"pin": "otter-91c2"})
    path, operator = f"/executions/{paused['id']}", server.client(server.token("operator"))
    uri = ok(operator.post(f"{path}/files?name=scan.txt", content=b"otter-91c2"))["uri"]

    assert operator.post("/executions/shop/upload", json={"report": uri}).status_code == 403
    resumed = operator.post(f"{path}/resume?wait=true", json={"inputs": {"scan": uri}})
    assert ok(resumed)["state"] == "SUCCESS"
    assert "otter-91c2" not in resumed.text


def test_enabling_a_trigger_suggests_no_flow_of_another_namespace(server):
    server.save(HELLO)
    answer = server.client(server.token("operator", "shed")).post("/triggers/shed/hello/daily/enable")
    assert (answer.status_code, answer.json()["message"]) == (404, "there is no flow 'shed.hello'")


def test_a_routes_parameters_are_worked_out_once(server):
    ok(server.api.get("/attempts?limit=1"))
    misses = access._parameters_of.cache_info().misses
    ok(server.api.get("/attempts?limit=2"))
    assert access._parameters_of.cache_info().misses == misses


def test_a_parameter_is_never_ignored(server):
    server.save(HELLO)
    for answer, cause in [
        (
            server.api.get("/attempts?task=greet"),
            "no parameter 'task'; this request takes code, cursor, flowId",
        ),
        (server.api.post("/flows?revision=7", content=HELLO + "#"), "this request takes basedOn"),
        (server.api.get("/executions", params={"labels": [f"a{n}:b" for n in range(1500)]}), "labels"),
    ]:
        assert answer.status_code == 400
        assert cause in answer.json()["message"]

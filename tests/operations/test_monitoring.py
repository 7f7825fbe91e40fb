import json
import logging

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from triggers.harness import on_both_databases, user

from stanchion.server import logs
from stanchion.server.duties import duties
from stanchion.settings import Settings

FLAKY = """
    triggers: [{id: hook, type: Webhook, key: k, wait: true}]
    tasks:
      - {id: greet, type: Log, message: x}
      - id: call
        type: Fail
        errorCode: DOWN
        errorMessage: "no {{ secret('PIN') }}"
        retry: {interval: 0, maxRetries: 2}
"""


@on_both_databases
async def test_metrics(engine, client, load, run):
    engine.store.secrets.put("PIN", "walrus-7731")
    engine.save(load(FLAKY))
    async with duties(engine, None):
        await client.post("/api/v1/executions/webhook/default/main/k")
        await run("id: held\ntasks: [{id: a, type: Pause}]")
        assert (await client.get("/metrics")).status_code == 401
        assert (
            await client.get("/metrics", headers=user(engine, "omar", "admin", "default"))
        ).status_code == 403
        response = await client.get("/metrics", headers=user(engine, "vera", "viewer"))
    samples = [each for family in text_string_to_metric_families(response.text) for each in family.samples]

    def value(name, **labels):
        (found,) = (
            s for s in samples if s.name == f"stanchion_{name}" and labels.items() <= s.labels.items()
        )
        return found.value

    assert value("executions_total", flow="main", state="FAILED") == 1
    assert value("execution_duration_seconds_count", flow="main") == 1
    assert [value("attempts_total", code="DOWN", decision=each) for each in ("retry", "exhausted")] == [2, 1]
    assert value("attempts_total", state="SUCCESS") == 1
    assert value("webhook_deliveries_total", trigger="hook", outcome="started") == 1
    assert (value("executions_unfinished", state="PAUSED"), value("active"), value("store_up")) == (1, 1, 1)


async def test_each_attempt_is_a_span_of_its_executions_trace(open_engine, load, service):
    engine = await open_engine(otlp_endpoint=service.url)
    engine.store.secrets.put("PIN", "walrus-7731")
    async with duties(engine, None):
        execution = await engine.run(load(FLAKY))
    await engine.close()
    exports = [ExportTraceServiceRequest.FromString(call.body) for call in service.calls("/v1/traces")]
    *attempts, root = (span for each in exports for span in each.resource_spans[0].scope_spans[0].spans)
    assert [span.name for span in (*attempts, root)] == ["greet", "call", "call", "call", "default.main"]
    assert {(span.trace_id, span.parent_span_id) for span in attempts} == {(root.trace_id, root.span_id)}
    last = {each.key: each.value.string_value or each.value.int_value for each in attempts[-1].attributes}
    assert last["stanchion.execution.id"] == execution.id
    assert (last["stanchion.attempt"], last["stanchion.decision"], last["error.type"]) == (
        3,
        "exhausted",
        "DOWN",
    )
    assert attempts[-1].status.message == "no ******"


@pytest.fixture
def log(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])

    def log(format, message, **options):
        logs.configure(Settings(log_format=format))
        logging.getLogger("stanchion").info(message, **options)
        return capsys.readouterr().err

    yield log
    logging.getLogger("stanchion").setLevel(logging.NOTSET)
    logging.captureWarnings(False)


def test_logs_are_one_entry_each_and_hide_webhook_keys(log):
    message = "POST /api/v1/executions/webhook/shop/pay/heron-5521 failed\nagain"
    hidden = message.replace("heron-5521", "******")
    assert log("text", message).endswith(" INFO    " + hidden.replace("\n", "\n    ") + "\n")
    entry = json.loads(log("json", message, exc_info=ValueError("é")))
    assert (entry["level"], entry["message"], entry["exception"]) == ("INFO", hidden, "ValueError: é")

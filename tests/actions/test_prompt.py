import json

import pytest

from stanchion.actions.connections.records import save_connection
from stanchion.errors import Refusal

from support.bench import IF_TRANSIENT, UNLESS_PERMANENT
from support.service import Reply

CHAT = "/v1/chat/completions"
SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}


def says(content, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return Reply(json={"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}})


def uses(name, arguments):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return says(None, "tool_calls", tool_calls=[call])


@pytest.fixture
def prompt(service):
    return lambda **keys: {
        "type": "Prompt",
        "baseUrl": service.url + "/v1/",
        "model": "m",
        "prompt": "Hi",
        **keys,
    }


@pytest.fixture
def agent(bench, service, prompt):
    refund = {
        "id": "refund",
        "description": "Refunds an order.",
        "inputs": [{"id": "order", "type": "INT"}],
        "tasks": [{"id": "pay", "type": "Http", "method": "POST", "uri": service.url + "/pay"}],
        "outputs": [{"id": "refunded", "type": "INT", "value": "{{ inputs.order }}"}],
    }
    return lambda **keys: bench.run(prompt(tools=[{"flowId": "refund"}], **keys), others=[refund])


async def test_a_question_gets_an_answer(bench, service, prompt):
    service.script(CHAT, says("Hello"))
    task = prompt(
        system="Be brief", apiKey="k3y-12345", maxTokens=5, temperature=0, parameters={"seed": "{{ 1 }}"}
    )
    outputs = (await bench.run(task)).outputs
    (call,) = service.calls(CHAT)
    assert outputs == {
        "text": "Hello",
        "steps": 1,
        "toolCalls": [],
        "usage": {"inputTokens": 10, "outputTokens": 2},
    }
    assert call.headers["Authorization"] == "Bearer k3y-12345"
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hi"}]
    assert call.json == {"model": "m", "messages": messages, "max_tokens": 5, "temperature": 0, "seed": 1}


async def test_a_connection_supplies_the_endpoint_and_the_key(bench, service):
    service.script(CHAT, says("Hello"))
    save_connection(
        bench.connections, "ai", {"type": "bearer", "token": "k3y-12345", "url": service.url + "/v1?v=2"}
    )
    await bench.run({"type": "Prompt", "connection": "ai", "model": "m", "prompt": "Hi"})
    (call,) = service.calls(CHAT)
    assert (call.headers["Authorization"], call.query) == ("Bearer k3y-12345", {"v": "2"})


@pytest.mark.parametrize("answer", ['{"n": 1}', '```json\n{"n": 1}\n```'])
async def test_a_schema_is_sent_and_the_answer_becomes_data(bench, service, prompt, answer):
    service.script(CHAT, says(answer))
    assert (await bench.run(prompt(schema=SCHEMA))).outputs["data"] == {"n": 1}
    assert service.calls(CHAT)[0].json["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (says('{"n": "one"}'), "SCHEMA_ERROR"),
        (says("One."), "SCHEMA_ERROR"),
        (says('{"n": 1}', finish="length"), "AI_TOKEN_LIMIT"),
        (Reply(400, json={"error": {"code": "context_length_exceeded"}}), "AI_TOKEN_LIMIT"),
        (Reply(429, json={"error": {"code": "insufficient_quota"}}), "AI_QUOTA_EXCEEDED"),
        (says(None, refusal="No."), "AI_REFUSED"),
    ],
)
async def test_permanent_failures(bench, service, prompt, reply, code):
    service.script(CHAT, reply)
    result = await bench.run(prompt(schema=SCHEMA, retry=UNLESS_PERMANENT))
    assert (result.code, result.attempts) == (code, 1)


@pytest.mark.parametrize(("status", "attempts"), [(429, 2), (500, 2), (529, 2), (401, 1)])
async def test_overload_is_transient(bench, service, prompt, status, attempts):
    service.script(CHAT, Reply(status))
    result = await bench.run(prompt(retry=IF_TRANSIENT))
    assert (result.code, result.attempts) == (f"HTTP_{status}", attempts)


@pytest.mark.parametrize("reply", [Reply(json={"choices": []}), Reply(body="<html>"), says(None)])
async def test_something_else_than_an_answer_is_not_a_success(bench, service, prompt, reply):
    service.script(CHAT, reply)
    assert (await bench.run(prompt())).code == "INVALID_RESPONSE"


async def test_a_flow_serves_as_a_tool(service, agent):
    service.script(CHAT, uses("refund", '{"order": 12}'), says("Done"))
    outputs = (await agent()).outputs
    first, second = [call.json for call in service.calls(CHAT)]
    declared, result = first["tools"][0]["function"], second["messages"][-1]
    assert (declared["name"], declared["description"]) == ("refund", "Refunds an order.")
    assert (result["tool_call_id"], json.loads(result["content"])) == ("c1", {"refunded": 12})
    assert (outputs["text"], outputs["steps"], outputs["usage"]["inputTokens"]) == ("Done", 2, 20)
    assert outputs["toolCalls"] == [{"namespace": "default", "flowId": "refund", "inputs": {"order": 12}}]


@pytest.mark.parametrize(
    "mistake", [uses("other", "{}"), uses("refund", "{"), uses("refund", '{"order": "x"}')]
)
async def test_the_model_hears_of_its_mistakes_and_nothing_runs(service, agent, mistake):
    service.script(CHAT, mistake, says("Sorry"))
    assert (await agent()).outputs["toolCalls"] == service.calls("/pay") == []
    assert "error" in json.loads(service.calls(CHAT)[1].json["messages"][-1]["content"])


async def test_steps_are_capped(service, agent):
    service.script(CHAT, uses("refund", '{"order": 12}'))
    assert (await agent(maxSteps=3)).code == "AGENT_LIMIT_REACHED"
    assert (len(service.calls(CHAT)), len(service.calls("/pay"))) == (3, 2)


@pytest.mark.parametrize(("keys", "payments"), [({}, 1), ({"idempotent": True}, 2)])
async def test_a_retry_does_not_repeat_what_a_tool_did(service, agent, keys, payments):
    service.script(CHAT, *[uses("refund", '{"order": 12}'), Reply(503)] * 2)
    assert (await agent(retry=IF_TRANSIENT, **keys)).code == "HTTP_503"
    assert len(service.calls("/pay")) == payments


async def test_a_tool_that_fails_fails_the_task(service, agent):
    service.script(CHAT, uses("refund", '{"order": 12}'), says("Done"))
    service.script("/pay", Reply(409))
    assert (await agent()).code == "HTTP_409"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"baseUrl": None}, "baseUrl"),
        ({"schema": {"type": "nope"}}, "schema"),
        ({"parameters": {"stream": True}}, "stream"),
    ],
)
async def test_keys_that_cannot_work_are_refused(bench, prompt, keys, cause):
    with pytest.raises(Refusal, match=cause):
        await bench.run(prompt(**keys))


async def test_the_endpoint_and_schema_are_also_spelled_as_in_other_tasks(bench, service):
    service.script(CHAT, says('{"n": 1}'))
    task = {"type": "Prompt", "url": service.url + CHAT, "model": "m", "prompt": "Hi", "outputSchema": SCHEMA}
    assert (await bench.run(task)).outputs["data"] == {"n": 1}


async def test_a_tool_can_be_just_the_id_of_a_flow(bench, service, prompt):
    service.script(CHAT, uses("ping", "{}"), says("Done"))
    ping = {"id": "ping", "tasks": [{"id": "call", "type": "Http", "uri": service.url + "/ping"}]}
    result = await bench.run(prompt(tools=["ping"]), others=[ping])
    assert (result.outputs["text"], len(service.calls("/ping"))) == ("Done", 1)

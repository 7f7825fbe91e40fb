"""TypeScript tasks."""

import pytest

import stanchion


async def test_the_context(run_task, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_TOKEN", "swordfish")
    code = """
    enum Unit { Kilo = 1000 }
    export default async ({ state, variables, secrets }: Context) => {
      console.warn("seen", { keys: Object.keys(state.steps) });
      await null;
      return {
        state: JSON.parse(JSON.stringify({ ...state })),
        scaled: variables.weight * Unit.Kilo,
        lengths: [secrets.TOKEN.length, secrets.ABSENT?.length ?? 0],
        has: ["first" in state.steps, "later" in state.steps],
        template: "{{ verbatim }}",
      };
    }"""
    flow = {"inputs": [{"id": "n", "type": "INT", "defaults": 1}], "variables": {"weight": 2}}
    first = {"id": "first", "type": "Return", "format": "x"}
    run = await run_task("Function", flow=flow, after=[first], code=code)
    assert run.outputs == {
        "state": {"input": {"n": 1}, "steps": {"first": {"output": {"value": "x"}}}},
        "scaled": 2000,
        "lengths": [9, 0],
        "has": [True, False],
        "template": "{{ verbatim }}",
    }
    assert run.logs == [("WARN", 'seen {"keys":["first"]}')]


async def test_other_results(run_task):
    assert (await run_task("Function", code="() => [1]")).outputs == {"value": [1]}
    assert not (await run_task("Function", code="() => {}")).outputs


async def test_nothing_leaks_between_calls_and_nothing_outside_is_in_reach(run_task):
    code = """() => {
      const seen = [typeof leak, typeof [].leak, typeof std, typeof os, typeof require, typeof fetch];
      globalThis.leak = Array.prototype.leak = 1;
      return [...new Set(seen)];
    }"""
    for _ in range(2):
        assert (await run_task("Function", code=code)).outputs == {"value": ["undefined"]}


async def test_failures(run_task):
    cases = {
        "({ utils }) => utils.fail('not yet', 'BUSY', { port: 4 })": ("BUSY", "not yet", {"port": 4}),
        "() => {\n\n throw new TypeError('bad') }": ("FUNCTION_ERROR", "TypeError: bad", {"line": 3}),
        "async () => { await 1; throw 'text' }": ("FUNCTION_ERROR", "text", None),
        "() => new Promise(() => {})": ("FUNCTION_ERROR", "nothing will settle", None),
        "function f() { f() }": ("FUNCTION_ERROR", "call stack", {"line": 1}),
        "() => new Uint8Array(2 ** 28)": ("FUNCTION_ERROR", "STANCHION_SANDBOX_MEMORY", None),
        "() => ({ a: new Map([[1, 2]]) })": ("OUTPUT_NOT_JSON", "Map", None),
        "() => ({ a: 1n })": ("OUTPUT_NOT_JSON", "BigInt", None),
    }
    for code, (error_code, message, payload) in cases.items():
        run = await run_task("Function", code=code)
        assert (run.code, run.payload) == (error_code, payload), code
        assert message in run.message


async def test_retryable_decides_the_class(run_task):
    transient = {"codes": ["transient"], "interval": 0, "maxRetries": 1}
    anything = {"interval": 0, "maxRetries": 1}
    for code, retry, attempts in [
        ("() => { throw new Error('x') }", transient, 1),
        ("() => { throw { message: 'x', retryable: true } }", transient, 2),
        ("({ utils }) => utils.fail('x', 'BUSY', null, { retryable: true })", transient, 2),
        ("() => { throw Object.assign(new Error('x'), { retryable: false }) }", anything, 1),
    ]:
        assert (await run_task("Function", code=code, retry=retry)).attempts == attempts, code


async def test_a_timeout_stops_even_an_endless_chain_of_promises(run_task):
    await run_task("Function", code="() => 1")
    run = await run_task("Function", code="async () => { console.log('in'); for (;;) await 1 }", timeout=0.4)
    assert (run.code, run.logs[0]) == ("TIMEOUT", ("INFO", "in"))
    assert (await run_task("Function", code="() => 1")).outputs == {"value": 1}


async def test_bad_code_is_refused_on_loading(run_task):
    with pytest.raises(stanchion.Refusal, match="not valid TypeScript"):
        await run_task("Function", code="() => { return ) }")


async def test_code_can_be_the_body_alone(run_task):
    code = "const twice = (n: number) => n * 2;\nreturn { n: twice(await context.variables.n) }; // done"
    assert (await run_task("Function", flow={"variables": {"n": 2}}, code=code)).outputs == {"n": 4}
    assert (await run_task("Function", code="let a;\nreturn a.b")).payload == {"line": 2}
    with pytest.raises(stanchion.FlowError, match="one function"):
        await run_task("Function", code="function a() { return 1 }\nfunction b() { return 2 }")

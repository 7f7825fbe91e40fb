"""Error and output mappers."""

import pytest

FAILING = "({ utils }) => utils.fail('raw', 'RAW', { reason: 'CLOSED' })"
MAPPERS = """
import time

def reason(error, context):
    region, first = context.variables["region"], context.state.steps["first"].output["value"]
    message = f"{error.message} {region} {first}"
    return {"code": error.payload["reason"], "message": message, "retryable": False}

async def doubled(output, context):
    return {"n": output["n"] * 2} if output["n"] else context.utils.fail("zero", "EMPTY")

def throws(error, context):
    raise ValueError("oops")

def hangs(error, context):
    time.sleep(60)
"""
CONTEXT = {
    "flow": {"variables": {"region": "eu"}},
    "after": [{"id": "first", "type": "Return", "format": "x"}],
}
TYPESCRIPT = """(error, { variables, state }) => ({
  code: error.payload.reason,
  message: `${error.message} ${variables.region} ${state.steps.first.output.value}`,
  retryable: false,
})"""


@pytest.fixture(autouse=True)
def python_mappers(tmp_path):
    (tmp_path / "mappers.py").write_text(MAPPERS)


@pytest.mark.parametrize("mapper", [TYPESCRIPT, {"python": "mappers:reason"}])
async def test_an_error_is_replaced_whole(run_task, mapper):
    run = await run_task("Function", code=FAILING, errorMapper=mapper, retry={"interval": 0}, **CONTEXT)
    assert (run.code, run.message, run.payload, run.attempts) == ("CLOSED", "raw eu x", None, 1)


async def test_a_numeric_code_becomes_text(run_task):
    run = await run_task("Function", code=FAILING, errorMapper="() => ({ code: 4021, message: 'm' })")
    assert run.code == "4021"


async def test_the_original_error_stands_and_one_warning_says_why(run_task, monkeypatch):
    monkeypatch.setenv("STANCHION_MAPPER_TIMEOUT", "0.3")
    for mapper, why in [
        ("() => { throw new Error('oops') }", "oops"),
        ("() => ({ code: 'NEW' })", "no message"),
        ("() => ({ message: 'new' })", "no code"),
        ("() => {}", "did not return an object"),
        ("() => { for (;;) {} }", "STANCHION_MAPPER_TIMEOUT"),
        ({"python": "mappers:throws"}, "oops"),
        ({"python": "mappers:hangs"}, "STANCHION_MAPPER_TIMEOUT"),
        ({"python": "mappers:absent"}, "FUNCTION_NOT_FOUND"),
    ]:
        run = await run_task("Function", code=FAILING, errorMapper=mapper)
        (warning,) = [message for level, message in run.logs if level == "WARN"]
        assert run.code == "RAW"
        assert why in warning


async def test_a_slow_import_does_not_count_against_the_mapper(run_task, tmp_path, monkeypatch):
    monkeypatch.setenv("STANCHION_MAPPER_TIMEOUT", "0.3")
    (tmp_path / "mappers.py").write_text(MAPPERS + "time.sleep(0.4)")
    run = await run_task("Function", code=FAILING, errorMapper={"python": "mappers:reason"}, **CONTEXT)
    assert run.code == "CLOSED"


@pytest.mark.parametrize(
    "mapper",
    ["({ n }, { utils }) => n ? { n: n * 2 } : utils.fail('zero', 'EMPTY')", {"python": "mappers:doubled"}],
)
async def test_an_output_mapper_replaces_the_outputs_or_fails_the_attempt(run_task, mapper):
    assert (await run_task("Function", code="() => ({ n: 2, m: 1 })", outputMapper=mapper)).outputs == {
        "n": 4
    }
    assert (await run_task("Function", code="() => ({ n: 0 })", outputMapper=mapper)).code == "EMPTY"


async def test_an_output_mapper_must_return_something(run_task):
    assert (await run_task("Function", code="() => 1", outputMapper="(o) => { o }")).code == "MAPPER_ERROR"

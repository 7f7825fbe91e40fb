from datetime import date, datetime, timedelta

import pytest

import stanchion

ECHO = "tasks: [{id: a, type: Return}]\noutputs: [{id: all, value: '{{ inputs }}'}]"


@pytest.fixture
def resolved(run):
    async def resolved(declared, **given):
        return (await run(f"inputs: [{declared}]\n{ECHO}", given)).outputs["all"]

    return resolved


@pytest.mark.parametrize(
    ("keys", "given", "value"),
    [
        ("type: STRING", 7, "7"),
        ("type: STRING", "{{ 1 }}", "{{ 1 }}"),
        ("type: STRING, defaults: 3.10", None, "3.10"),
        ("type: STRING, defaults: ''", None, ""),
        (r"validator: '\p{Lu}\d+'", "É12", "É12"),
        ("type: INT, min: 1, max: 42", " 42 ", 42),
        ("type: INT", 2.0, 2),
        ("type: FLOAT", "1", 1.0),
        ("type: FLOAT, defaults: 3.10", None, 3.1),
        ("type: BOOL", "False", False),
        ("type: BOOLEAN, defaults: false", None, False),
        ("type: SELECT, values: [3.9, 3.10], defaults: 3.10", None, "3.10"),
        ("type: ENUM, values: [a], allowCustomValue: true", "b", "b"),
        ("type: SELECT, expression: '{{ [1, 2] }}', autoSelectFirst: true", None, "1"),
        ("type: MULTISELECT, options: [1, 2], itemType: INT", '["2"]', [2]),
        ("type: ARRAY, itemType: DATE", [date(2030, 1, 31)], ["2030-01-31"]),
        ("type: JSON", '{"a": [1]}', {"a": [1]}),
        ("type: JSON, defaults: {a: '{{ 1 + 1 }}'}", None, {"a": 2}),
        ("type: YAML", "a: [no, 1.5]", {"a": ["no", 1.5]}),
        ("type: DATE, after: 2030-01-01", "2030-01-31", "2030-01-31"),
        ("type: TIME, before: '12:00'", "09:30", "09:30:00"),
        ("type: DATETIME", "2030-01-31T09:00:00+01:00", "2030-01-31T08:00:00Z"),
        ("type: DATETIME", datetime(2030, 1, 31), "2030-01-31T00:00:00Z"),
        ("type: DURATION, max: PT2M", timedelta(seconds=90), "PT1M30S"),
        ("type: URI", "https://a.test/b", "https://a.test/b"),
        ("type: EMAIL", "a@b.test", "a@b.test"),
    ],
)
async def test_an_input_gets_its_type(resolved, keys, given, value):
    inputs = await resolved(f"{{id: x, {keys}}}", x=given)
    assert (inputs["x"], type(inputs["x"])) == (value, type(value))


@pytest.mark.parametrize(
    ("keys", "given", "cause"),
    [
        ("type: STRING", None, "required"),
        ("type: STRING", b"abc", "expected text, got bytes"),
        ("validator: 'A+'", "AB", "expected text that matches A+, got 'AB'"),
        ("type: INT", "1.000", "a whole number"),
        ("type: INT", True, "a whole number"),
        ("type: INT, max: 3", 4, "expected at most 3, got 4"),
        ("type: FLOAT", "1,5", "a number such as 1.5"),
        ("type: FLOAT", "nan", "a number"),
        ("type: BOOL", "maybe", "true or false"),
        ("type: SELECT, values: [small, large]", "larg", "did you mean 'large'?"),
        ("type: MULTISELECT, values: [a]", ["a", "b"], "got 'b'"),
        ("type: ARRAY", "a,b", "a list such as"),
        ("type: ARRAY, itemType: INT", [1, "x"], "a whole number, got 'x'"),
        ("type: JSON", "[" * 100_000, "got a text of 100000 characters"),
        ("type: YAML", "a: 1\na: 2", "repeated keys"),
        ("type: DATE", "01/02/2030", "a date such as"),
        ("type: DATETIME, before: 2030-01-01T00:00:00Z", "2030-01-01T00:00:00.5Z", "or earlier"),
        ("type: DURATION, min: 1m", "59s", "at least 1m"),
        ("type: URI", "a b", "a URI"),
        ("type: FILE", "/etc/hosts", "a file"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_an_unfit_input_is_refused_with_the_cause(resolved, keys, given, cause):
    with pytest.raises(stanchion.Refusal, match="input 'x': ") as refusal:
        await resolved(f"{{id: x, {keys}}}", x=given)
    assert cause in str(refusal.value)


async def test_every_unfit_input_is_listed_and_no_secret_is_shown(resolved, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_PIN", "hunter22")
    declared = """{id: token, type: SECRET, validator: '[0-9]+'},
        {id: pin, type: INT, defaults: "{{ secret('PIN') }}"}"""
    with pytest.raises(stanchion.Refusal) as refusal:
        await resolved(declared, token="hunter22", tokn="hunter22")
    assert str(refusal.value).splitlines() == [
        "there is no input 'tokn'; did you mean 'token'?",
        "input 'token': expected text that matches [0-9]+",
        "input 'pin': expected a whole number",
    ]


async def test_inputs_follow_those_that_they_depend_on(resolved):
    declared = """
        {id: c, defaults: "{{ inputs.b }}c", dependsOn: {inputs: [b]}},
        {id: b, defaults: "{{ inputs.a.x }}b", dependsOn: {inputs: [a.x]}},
        {id: a.x},
        {id: unasked, dependsOn: {inputs: [b], condition: "{{ inputs.b == 'no' }}"}}"""
    assert await resolved(declared, **{"a.x": "a"}) == {
        "a": {"x": "a"},
        "b": "ab",
        "c": "abc",
        "unasked": None,
    }


async def test_a_file_input_is_stored(run, tmp_path):
    (path := tmp_path / "Rows.CSV").write_text("a,b")
    flow = """
        inputs: [{id: rows, type: FILE, allowedFileExtensions: [.csv]}]
        tasks: [{id: a, type: Return}]
        outputs: [{id: text, value: "{{ read(inputs.rows) }}"}]"""
    assert (await run(flow, {"rows": path})).outputs == {"text": "a,b"}
    with pytest.raises(stanchion.Refusal, match=r"ends with \.csv"):
        await run(flow, {"rows": path.rename(tmp_path / "rows.txt")})


async def test_outputs_are_converted_to_their_types(run):
    flow = """
        tasks: [{id: a, type: Return, format: "12"}]
        outputs:
          - {id: number, type: INT, value: "{{ outputs.a.value }}"}
          - {id: text, type: STRING, value: "{{ [1] }}"}
          - {id: list, type: ARRAY, value: ["{{ 1 }}", b]}
          - {id: optional, type: BOOL, value: "{{ outputs.a.value }}", required: false}"""
    assert (await run(flow)).outputs == {"number": 12, "text": "[1]", "list": [1, "b"]}
    failed = await run(flow.replace("required: false", "required: true"))
    assert (failed.state, failed.error.message) == (
        "FAILED",
        "output 'optional': expected true or false, got '12'",
    )

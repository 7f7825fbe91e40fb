"""Files as people save them, and the limits on them."""

import json

import pytest

import stanchion
from stanchion.flow.loader import Source
from stanchion.loading import loader

FLOW = "id: f\ntasks:\n  - id: a\n    type: Log\n    message: |\n      café\n      two\n"
TASKS = "tasks: [{id: a, type: Return}]"


def variables(text):
    return stanchion.loads(f"id: f\n{TASKS}\nvariables:\n  {text}").definition.variables


def nested(depth, opening="{id: t%d, type: Sequential, tasks: [", closing="]}"):
    blocks = "".join(opening % level for level in range(depth - 1))
    leaf = "{id: leaf, type: Return, format: '{{ (1 + 1) }}', retry: [{codes: [A]}]}"
    return f"id: f\ntasks: [{blocks}{leaf}{closing * (depth - 1)}]"


@pytest.mark.parametrize(
    "saved", ["\ufeff" + FLOW, FLOW.replace("\n", "\r\n"), FLOW.replace("\n", "\r"), f"---\n{FLOW}...\n---\n"]
)
def test_the_way_a_file_was_saved_makes_no_difference(tmp_path, saved):
    (path := tmp_path / "f.yaml").write_bytes(saved.encode())
    assert stanchion.load(path).definition == stanchion.loads(FLOW).definition
    assert stanchion.loads(saved).definition == stanchion.loads(FLOW).definition


@pytest.mark.parametrize("options", [{}, {"ensure_ascii": False, "indent": "\t"}, {"separators": (",", ":")}])
def test_json_is_read_as_json(options):
    data = {"text": "🚀 \\ud83d\\ude80 \x7f\x85\u2028\t/", "big": 10**30, "small": 1e-300, "<<": {"a": "1"}}
    text = json.dumps({"id": "f", "variables": data, "tasks": [{"id": "a", "type": "Return"}]}, **options)
    flow = stanchion.loads(f"\t{text}\t\n")
    assert flow.definition.variables == data


def test_scalars_are_what_they_look_like():
    assert variables(
        "{a: no, b: 01234, c: 2030-01-31, d: 1:30, e: 1.5, f: ~, g: !!str 1, on: -3, h: 1e999}"
    ) == {
        "a": "no",
        "b": "01234",
        "c": "2030-01-31",
        "d": "1:30",
        "e": 1.5,
        "f": None,
        "g": "1",
        "on": -3,
        "h": "1e999",
    }


def test_text_keeps_the_spelling_of_a_number(load):
    (task,) = load(
        "tasks: [{id: 1.10, type: Return, format: 3.10, idempotencyKey: 'false'}]"
    ).definition.tasks
    assert (task.id, task.format, task.idempotency_key) == ("1.10", "3.10", False)


def test_anchors_merge_and_keep_their_places(problems):
    assert variables("{a: &a {x: 1, y: 2}, b: {y: 3, <<: *a}}")["b"] == {"x": 1, "y": 3}
    (problem,) = problems("id: f\nextend: &base {type: Return, colour: red}\ntasks: [{<<: *base, id: a}]")
    assert problem == "2:30 task 'a' (Return) has no key 'colour'"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_each_flow_of_a_file_is_stored_alone(newline):
    text = (
        f"# two flows\n---\n{FLOW}---\n---\nid: g\ndescription: 'a\u2028 b'\n{TASKS}\n--- {{id: h, {TASKS}}}"
    )
    flows = loader().load(Source(text.replace("\n", newline)), "file")
    assert [flow.id for flow in flows] == ["f", "g", "h"]
    for flow in flows:
        (again,) = loader().load(flow.source, "stored", stored=True)
        assert (again.definition, again.digest) == (flow.definition, flow.digest)


def test_the_problems_of_all_files_are_listed_together(tmp_path):
    files = {
        "a.yaml": f"{FLOW}---\nid: g\n".encode(),
        "b.yaml": FLOW.encode("latin-1"),
        "c.yaml": FLOW.replace("  - id", "\t- id").encode(),
        "d.yaml": FLOW.replace("two", "t\x1bo").encode(),
        "e.yaml": b"# nothing\n",
        "f.yaml": b"- a\n",
        "g.yaml": b"id: f\ndescription: note: this\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(stanchion.FlowError) as refusal:
        stanchion.load_all([tmp_path / name for name in (*files, "h.yaml")])
    expected = [
        ("a.yaml:9:1", "needs 'tasks'"),
        ("b.yaml:6:1", "save it as UTF-8"),
        ("c.yaml:3:1", "not tabs"),
        ("d.yaml:7:8", "U+001B"),
        ("e.yaml:1:1", "empty"),
        ("f.yaml:1:1", "a flow is a mapping"),
        ("g.yaml:2:18", "needs quotes"),
        ("h.yaml", "No such file"),
    ]
    for problem, (place, cause) in zip(refusal.value.problems, expected, strict=True):
        assert str(problem).startswith(f"{tmp_path / place}: ")
        assert cause in problem.message


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (f"```yaml\n{FLOW}```", "Markdown fence"),
        (FLOW.replace("id: f", "id:\xa0f"), "no-break spaces"),
        ('{\n  "id": "f",\n  // note: a\n  "tasks": []}', "a comment begins with #"),
        (f"{FLOW}description: @daily", "needs quotes"),
    ],
)
def test_a_syntax_error_names_the_likely_slip(problems, text, hint):
    (problem,) = problems(text)
    assert hint in problem


def test_two_flows_cannot_share_a_name(tmp_path):
    (path := tmp_path / "f.yaml").write_text(f"{FLOW}---\nid: f\n{TASKS}")
    with pytest.raises(stanchion.FlowError, match=r"'default\.f' is given twice"):
        stanchion.load_all([path])


def doubling(levels, first, step):
    lines = [f"  a{level + 1}: &a{level + 1} {step.replace('*', f'*a{level}')}" for level in range(levels)]
    return "\n".join([f"id: f\n{TASKS}\nvariables:\n  a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "limits", "setting"),
    [
        (FLOW + "#" + "é" * 100, {"max_flow_size": 200}, "SIZE"),
        (doubling(40, "x", "[*, *]"), {}, "NODES"),
        (doubling(12, "x" * 10_000, "[*, *]"), {}, "SIZE"),
        (doubling(40, "x", "[[[[[[[[*]]]]]]]]"), {}, "NESTING"),
        ("- " * 100_000, {}, "NESTING"),
        (nested(65), {}, "NESTING"),
        (nested(4), {"max_flow_tasks": 3}, "TASKS"),
    ],
    ids=range(7),
)
def test_a_limit_is_named_when_it_is_passed(problems, text, limits, setting):
    (problem,) = problems(text, **limits)
    assert f"STANCHION_MAX_FLOW_{setting}" in problem


async def test_the_deepest_flow_runs(run):
    assert (await run(nested(64))).state == "SUCCESS"
    links = nested(34, "{id: t%d, type: Fail, onError: [{tasks: [", "]}]}")
    assert (await run(links)).state == "SUCCESS"


def test_a_stored_flow_outlives_its_files_and_lowered_limits(tmp_path):
    (mapper := tmp_path / "map.ts").write_text("(error) => error")
    flow = stanchion.loads(nested(5).replace("id: leaf", "errorMapper: {file: map.ts}, id: leaf"), tmp_path)
    mapper.unlink()
    tight = stanchion.Settings(max_flow_size=1, max_flow_tasks=1, max_flow_nesting=1, max_flow_nodes=1)
    (again,) = loader(tight).load(flow.source, "stored", stored=True)
    assert (again.definition, again.digest) == (flow.definition, flow.digest)

import re
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from stanchion import Settings, loads
from stanchion.flow.document import parse
from stanchion.flow.schema import flow_schema
from stanchion.flow.shapes import ANYTHING, Reading
from stanchion.loading import loader

ROOT = Path(__file__).parents[2]
SCHEMA = flow_schema(loader(Settings()))
VALIDATOR = jsonschema_rs.validator_for(SCHEMA)

KESTRA_STYLE = """
id: sync
namespace: company.team
labels: [{key: team, value: data}]
inputs: [{name: size, type: INT, defaults: 2}]
tasks:
  - id: each
    type: io.kestra.plugin.core.flow.ForEach
    values: '["a", "b"]'
    concurrencyLimit: "{{ inputs.size }}"
    tasks:
      - id: call
        type: io.kestra.plugin.core.http.Request
        uri: https://a.test/{{ taskrun.value }}
        retry: {type: constant, interval: PT1S, maxAttempt: 3}
        options: {allowedResponseCodes: [200, "{{ inputs.size }}"]}
triggers:
  - id: daily
    type: io.kestra.plugin.core.trigger.Schedule
    cron: "@daily"
    conditions: [{type: io.kestra.plugin.core.condition.Weekend}]
"""


def complaints(text):
    documents = (ANYTHING.read(each.data, (), Reading(), False) for each in parse(text, "flow", Settings()))
    return [error.message for data in documents for error in VALIDATOR.iter_errors(data)]


def test_every_flow_of_the_project_fits():
    jsonschema_rs.meta.validate(SCHEMA)
    files = [path.read_text() for folder in ("examples", "src") for path in (ROOT / folder).rglob("*.yaml")]
    pages = "".join(path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    blocks = re.findall(r"```yaml\n(id:.*?)```", pages, re.DOTALL)
    flows = [text for text in (KESTRA_STYLE, *files, *blocks) if re.search("^tasks:", text, re.MULTILINE)]
    assert len(flows) > 3
    assert {text: found for text in flows if (found := complaints(text))} == {}


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("namespace:", "namespce:"),
        ("defaults:", "default:"),
        ("concurrencyLimit:", "concurrency:"),
        ("uri:", "urii:"),
        ("maxAttempt:", "attempts:"),
        ("maxAttempt: 3", "maxAttempt: '{{ inputs.size }}'"),
        ("cron:", "cronn:"),
        ("http.Request", "http.Requests"),
        ("condition.Weekend", "condition.Holiday"),
    ],
)
def test_it_refuses_what_the_loader_refuses(problems, right, wrong):
    assert loads(KESTRA_STYLE)
    assert problems(KESTRA_STYLE.replace(right, wrong))
    assert complaints(KESTRA_STYLE.replace(right, wrong))


def test_types_and_keys_are_marked_for_forms():
    types = {entry["title"]: entry for entry in SCHEMA["$defs"].values() if "x-category" in entry}
    assert len(types) == sum(len(list(registry)) for registry in loader().families.values())
    assert all(entry["description"] for entry in types.values())
    names = ("Http", "Graph", "While", "Approval", "End", "Flow", "Weekend")
    categories = ["action", "block", "loop", "wait", "ending", "trigger", "condition"]
    assert [types[name]["x-category"] for name in names] == categories
    assert [name for name, key in types["Log"]["properties"].items() if "x-common" not in key] == [
        "message",
        "level",
    ]
    code = [("Function", "code"), ("While", "errorMapper"), ("Sql", "sql"), ("PythonScript", "script")]
    languages = [types[name]["properties"][key]["x-language"] for name, key in code]
    assert languages == ["typescript", "typescript", "sql", "python"]


def test_the_reference_is_current():
    script = [sys.executable, ROOT / "scripts/write-reference", "--check"]
    checked = subprocess.run(script, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stderr

"""run, try, validate and list: exit codes, documents and refusals."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import click
import pytest

from stanchion.cli import app

from support.cli import PROGRAM, finish

HELLO = """
inputs: [{id: name, type: STRING, defaults: world}]
tasks: [{id: greet, type: Log, message: "Hello, {{ inputs.name }}"}]
outputs: [{id: name, type: STRING, value: "{{ inputs.name }}"}]
"""


def test_a_pipe_gets_plain_lines_in_order(cli):
    flow = """
    tasks:
      - id: block
        type: Sequential
        tasks:
          - {id: a, type: Log, message: "[bold]x[/] \\e[2J\\nSUCCESS forged"}
          - {id: b, type: Fail, errorCode: BUSY, errorMessage: full, retry: {interval: 1ms, maxRetries: 1}}
    """
    text = cli("run", cli.write(flow), exits=1).stdout
    expected = [
        "INFO    a: [bold]x[/] \\x1b[2J\n                    SUCCESS forged",
        "SUCCESS a",
        "ERROR   b: BUSY: full",
        "attempt 1; retry 1 of 1 for *",
        "attempt 2; not retried: 1 of 1 retries for * are spent",
        "FAILED  b ",
        "FAILED  block",
        "✗ FAILED  default.main",
    ]
    assert sorted(expected, key=text.index) == expected
    assert "\x1b" not in text


def test_json_is_alone_on_standard_output_whatever_the_code_prints(cli):
    code = "import os\nasync def talk():\n    print('one')\n    os.write(1, b'two')\n    return 5\n"
    (cli.folder / "noisy.py").write_text(code)
    result = cli("run", cli.write("tasks: [{id: a, type: Python, function: 'noisy:talk'}]"), "--json")
    document = json.loads(result.stdout)
    assert document["taskRuns"][0]["outputs"] == {"value": 5}
    assert "one" in result.stderr and "two" in result.stderr
    assert cli.json("show", document["id"]) == document


def test_inputs_files_and_labels(cli):
    flow = """
    inputs: [{id: data, type: FILE}, {id: query, type: STRING}]
    tasks: [{id: a, type: Return, format: "{{ read(inputs.data) }} {{ inputs.query }}"}]
    """
    (cli.folder / "data.txt").write_text("café")
    document = cli.json(
        "run", cli.write(flow), "-i", "data=data.txt", "--input=query=a=b", "--label", "team=ops"
    )
    assert document["taskRuns"][0]["outputs"] == {"value": "café a=b"}
    assert document["labels"]["team"] == "ops"


def test_a_chain_of_retries_is_followed_to_its_end_and_its_alert(cli):
    flow = """
    retry: {behavior: CREATE_NEW_EXECUTION, interval: 1ms, maxRetries: 1}
    tasks: [{id: a, type: Fail, errorCode: BUSY}]
    """
    alert = "triggers: [{id: t, type: ErrorTrigger}]\ntasks: [{id: page, type: Log, message: paged}]"
    text = cli("run", cli.write(flow), cli.write(alert, "alert"), "--label", "team=ops", exits=1).stdout
    first, last, paged = listed = cli.json("list")
    assert [each["state"] for each in listed] == ["RETRIED", "FAILED", "SUCCESS"]
    assert f"RETRIED  default.main  {first['id']}" in text
    assert f"FAILED  default.main  {last['id']}" in text
    assert paged["id"] in text.partition("It set off")[2]

    assert cli.json("list", "--flow", "main", "--limit", "1", "--since", "1h") == [last]
    assert cli.json("list", "--state", "retried", "--met", "BUSY", "--label", "team=ops") == [first]
    assert "a: BUSY" in cli("list", "--code", "BUSY").stdout


def test_an_execution_queued_behind_a_paused_one_exits_3(cli):
    flow = cli.write("concurrency: {limit: 1}\ntasks: [{id: hold, type: Pause}]")
    assert cli.json("run", flow, exits=3)["state"] == "PAUSED"
    result = cli("run", flow, "--json", exits=3)
    assert json.loads(result.stdout)["state"] == "QUEUED"
    assert "queued behind one that is paused" in result.stderr


def test_try_runs_one_task_with_stand_ins(cli):
    flow = "tasks: [{id: a, type: Fail}, {id: b, type: Return, format: '{{ outputs.a.n + 1 }}'}]"
    (cli.folder / "outputs.json").write_bytes(b'\xef\xbb\xbf{"a": {"n": 41}}\r\n')
    assert 'value: "42"' in cli("try", cli.write(flow), "b", "--outputs", "@outputs.json").stdout


def test_validate_warns_of_flows_that_are_neither_given_nor_stored(cli, tmp_path):
    caller = cli.write("tasks: [{id: a, type: Subflow, flowId: hello}]")
    hello = cli.write(HELLO, "hello")
    warned = cli("validate", caller).stderr
    assert warned.startswith("main.yaml:2:")
    assert "warning: the flow 'default.hello' is neither given nor stored" in warned
    assert cli.json("validate", caller, hello)["warnings"] == []
    assert not (tmp_path / "home").exists()
    cli("run", hello)
    assert cli("validate", caller).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "absent.yaml"], "cannot be read: No such file"),
        (["run", "main.yaml", "bad.yaml", "--json"], "did you mean 'message'"),
        (["run", "main.yaml", "-i", "name"], "'name' is not NAME=VALUE"),
        (["run", "main.yaml", "-i", "name=a", "-i", "name=b"], "'name' is given twice"),
        (["run", "main.yaml", "-i", b"name=caf\xe9"], "is not UTF-8"),
        (["skip", "1", "a", "--output", "{oops"], "not JSON"),
        (["replay", "1", "--index", "0"], "need --from"),
        (["list", "--since", "soon"], "'soon' is not a duration"),
        (["lst"], "did you mean 'list'"),
    ],
)
def test_bad_arguments_are_refused_before_the_store_is_opened(cli, tmp_path, arguments, cause):
    cli.write(HELLO)
    cli.write("tasks: [{id: a, type: Log, mesage: x}]", "bad")
    assert cause in cli.refusal(*arguments)
    assert not (tmp_path / "home").exists()


def test_bad_inputs_ids_and_settings_are_refused(cli):
    assert "did you mean 'name'" in cli.refusal("run", cli.write(HELLO), "-i", "nam=x")
    assert "no execution '\\x1b[2J'" in cli.refusal("show", "\x1b[2J")
    assert "STANCHION_MAX_DEPTH=many" in cli.refusal("list", env={"STANCHION_MAX_DEPTH": "many"})
    assert cli.json("list") == []


def test_a_closed_pipe_is_quiet_and_does_not_stop_the_execution(cli):
    flow = "tasks: [{id: a, type: Sleep, duration: 0.3}, {id: b, type: Log, message: late}]"
    read, write = os.pipe()
    os.close(read)
    process = cli.start("run", cli.write(flow), stdout=write)
    os.close(write)
    assert finish(process).stderr == ""
    assert cli.json("list")[0]["state"] == "SUCCESS"


def test_streams_that_were_closed_before_the_start():
    assert subprocess.run(["sh", "-c", '"$0" secret set A <&- >&- 2>&-', PROGRAM]).returncode == 2


def test_a_reader_that_stalls_does_not_hold_the_execution_up(cli, service):
    flow = """
    tasks:
      - {id: each, type: Loop, values: "{{ range(1, 3000) }}", tasks: [{id: say, type: Log, message: "{{ item }}"}]}
      - {id: nap, type: Sleep, duration: 0.3}
      - {id: last, type: Http, uri: $URL/last}
    """
    process = cli.start("run", cli.write(flow))
    service.wait_for("/last")
    assert finish(process).stdout.count("say: ") == 3000


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "stanchion", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_commands_import_only_what_they_use(cli):
    assert imported_by("--help").isdisjoint({"asyncio", "msgspec", "rich"})
    heavy = {"rich", "aiohttp", "litestar", "psycopg", "cryptography", "quickjs"}
    assert imported_by("run", cli.folder / cli.write(HELLO)).isdisjoint(heavy)


def test_version_and_schema(cli):
    assert cli("--version").stdout == f"stanchion {version('stanchion')}\n"
    assert "json-schema.org" in json.loads(cli("schema").stdout)["$schema"]


def test_every_command_in_the_table_exists():
    context = click.Context(app.stanchion)
    assert [app.stanchion.get_command(context, name).name for name in app.COMMANDS] == list(app.COMMANDS)

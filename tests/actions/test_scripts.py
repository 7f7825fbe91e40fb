"""Shell and Python scripts on the host."""

import sys
import zipfile
from pathlib import Path

import pytest

import stanchion

from support.processes import alive

KESTRA = "io.kestra.plugin.scripts."


@pytest.fixture(autouse=True)
def python_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


async def test_commands_share_a_shell_and_report_outputs_and_logs(run_task, monkeypatch):
    monkeypatch.setenv("STANCHION_SECRET_KEY", "hidden")
    commands = [
        'echo "$GREETING $NAME$STANCHION_SECRET_KEY"',
        """echo '::{"outputs": {"a": 1, "b": 1}}::'; echo '::{"outputs": {"b": [2]}}::'""",
        """echo '::{"logs": [{"level": "DEBUG", "message": "quiet"}]}::'""",
        'test "{{ workingDir }}" = "$PWD"',
    ]
    keys = {"beforeCommands": ["GREETING=hi"], "env": {"NAME": "O'Neil"}, "commands": commands}
    run = await run_task(
        KESTRA + "shell.Commands", **keys, taskRunner={"type": "io.kestra.plugin.core.runner.Process"}
    )
    assert run.outputs == {"exitCode": 0, "vars": {"a": 1, "b": [2]}, "outputFiles": {}}
    assert run.logs == [("INFO", "hi O'Neil"), ("DEBUG", "quiet")]


async def test_a_failure_carries_the_exit_code_and_the_cause(run_task):
    run = await run_task("Shell", commands=["echo broken >&2", "(exit 3)", "echo later"])
    assert (run.code, run.payload) == ("EXIT_3", {"exitCode": 3, "stderr": ["broken"], "vars": {}})
    assert run.logs == [("WARN", "broken"), ("ERROR", "The script exited with code 3: broken")]
    assert (await run_task("Shell", commands=["false", "true"], failFast=False)).code is None
    run = await run_task("Shell", commands=["kill -KILL $$"])
    assert (run.code, run.message) == ("EXIT_137", "The script was killed by SIGKILL")


async def test_outputs_are_never_lost_silently(run_task):
    run = await run_task("Shell", commands=["""echo '::{"outputs": {"a": }}::'"""])
    assert [level for level, _ in run.logs] == ["WARN", "INFO"]
    huge = """printf '::{"outputs": {"a": "'; head -c 17000000 /dev/zero | tr '\\0' x; echo '"}}::'"""
    assert (await run_task("Shell", commands=[huge])).code == "OUTPUT_TOO_LARGE"


async def test_the_default_timeout_kills_background_children_too(run_task, monkeypatch):
    monkeypatch.setenv("STANCHION_SCRIPT_TIMEOUT", "0.4")
    run = await run_task("Shell", commands=["sleep 60 & echo $!", "sleep 60"])
    assert run.code == "TIMEOUT"
    assert not alive(run.logs[0][1])


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("Shell", {"commands": ["echo {{ inputs.note }}"]}),
        ("ShellScript", {"script": "echo {{ inputs.note }}"}),
        ("PythonScript", {"script": "print('{{ inputs.note }}')"}),
        ("PythonCommands", {"commands": ["true"], "beforeCommands": ["echo {{ inputs.note }}"]}),
    ],
)
async def test_an_outside_value_must_be_inert(run_task, kind, keys):
    flow = {"inputs": [{"id": "note", "type": "STRING", "defaults": "it's; fine"}]}
    assert (await run_task(kind, flow=flow, **keys)).code == "UNSAFE_VALUE"


async def test_the_interpreter_is_named_or_taken_from_the_first_line(run_task):
    bash_only = "words=(a b); echo ${words[1]}"
    for keys in (
        {"script": f"#!/usr/bin/env bash\n{bash_only}"},
        {"script": bash_only, "interpreter": ["bash", "-c"]},
    ):
        assert (await run_task(KESTRA + "shell.Script", **keys)).logs == [("INFO", "b")]
    assert (await run_task("Shell", commands=["print(1)"], interpreter=["python", "-c"])).logs == [
        ("INFO", "1")
    ]


async def test_a_script_may_be_longer_than_a_command_line(run_task):
    assert (await run_task("ShellScript", script=": padding\n" * 20_000 + "echo end")).logs == [
        ("INFO", "end")
    ]


async def test_files_pass_from_one_script_to_the_next(run_task):
    make = {
        "id": "make",
        "type": "Shell",
        "inputFiles": {"in/text": "café"},
        "outputFiles": ["**.{csv,sh}", "{{ workingDir }}/in/**"],
        "commands": [
            "cp in/text a.csv",
            "cp in/text in/b.csv",
            "touch ignored",
            "cp in/text {{ outputDir }}/c",
        ],
    }
    script = "for name in 'in/b.csv', 'c': print(name, open(name).read())"
    run = await run_task(
        KESTRA + "python.Script", after=[make], inputFiles="{{ outputs.make.outputFiles }}", script=script
    )
    assert run.logs == [("INFO", "in/b.csv café"), ("INFO", "c café")]
    run = await run_task("Shell", **{key: make[key] for key in ("inputFiles", "outputFiles", "commands")})
    assert sorted(run.outputs["outputFiles"]) == ["a.csv", "c", "in/b.csv", "in/text"]


async def test_files_stay_inside_the_working_directory(run_task, tmp_path):
    outside = tmp_path / "outside"
    for keys in (
        {"inputFiles": {"../escaped": "x"}},
        {"inputFiles": {str(outside): "x"}},
        {"outputFiles": ["../*"]},
    ):
        assert (await run_task("Shell", commands=["true"], **keys)).code == "UNSAFE_VALUE"
    assert not outside.exists()
    outside.touch()
    assert (
        await run_task("Shell", commands=[f"ln -s {outside} link"], outputFiles=["*"])
    ).code == "UNSAFE_VALUE"


async def test_a_python_script_imports_its_input_files_and_dependencies(run_task, tmp_path):
    wheel = tmp_path / "greeter-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeter.py", "WORD = 'hello'")
        archive.writestr("greeter-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeter\nVersion: 1\n")
        archive.writestr("greeter-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("greeter-1.dist-info/RECORD", "")
    run = await run_task(
        "PythonScript",
        dependencies=[str(wheel)],
        inputFiles={"names.py": "NAME = 'world'"},
        script="import greeter, names\nprint(greeter.WORD, names.NAME)",
    )
    assert ("INFO", "hello world") in run.logs


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"namespaceFiles": {"enabled": True}}, "inputFiles"),
        ({"warningOnStdErr": True}, "exit code"),
        ({"containerImage": "ubuntu", "taskRunner": {"type": "Process"}}, "runs on the host"),
        ({"taskRunner": {"type": "Process", "user": "root"}}, "takes no options"),
        ({"taskRunner": {"type": "Docker", "credentials": {}}}, "docker login"),
    ],
)
async def test_a_key_that_cannot_take_effect_is_refused(run_task, keys, advice):
    with pytest.raises(stanchion.Refusal, match=advice):
        await run_task("Shell", commands=["true"], **keys)

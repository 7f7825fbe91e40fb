import pytest

from support.flows import messages, states, task


async def test_log_writes_each_line_at_its_level(run):
    execution = await run("""
        tasks:
          - {id: a, type: Log, message: [one, "{{ task.id }}"], level: "{{ 'warn' }}"}
          - {id: b, type: Log, message: dropped, level: DEBUG, logLevel: INFO}
          - {id: c, type: io.kestra.core.tasks.log.Log, message: "{{ [1, 2] }}"}
          - {id: d, type: Log, message: skipped, when: "{{ false }}"}
        """)
    assert [(line.level, line.message) for line in execution.logs] == [
        ("WARN", "one"),
        ("WARN", "a"),
        ("INFO", "[1,2]"),
    ]


async def test_templates_in_output_values_become_text(run):
    execution = await run("""
        tasks:
          - {id: a, type: OutputValues, values: {plain: 1, made: ["{{ 1 + 1 }}"], "{{ task.id }}": null}}
          - {id: b, type: Return, format: "{{ outputs.a.values.plain + 1 }}"}
        """)
    assert task(execution, "a").outputs == {"values": {"plain": 1, "made": ["2"], "a": None}}
    assert task(execution, "b").outputs == {"value": "2"}


async def test_assert_names_what_is_false(run):
    execution = await run("""
        tasks:
          - {id: a, type: Assert, conditions: ["{{ 1 == 1 }}", "{{ 1 == 2 }}"], errorMessage: Sums}
        """)
    assert (execution.error.code, execution.error.message) == (
        "ASSERTION_FAILED",
        "Sums: {{ 1 == 2 }} is false",
    )


async def test_fail_obeys_its_condition(run):
    execution = await run("""
        tasks:
          - {id: a, type: Fail, condition: "{{ [] }}"}
          - {id: b, type: Fail, errorCode: NO_STOCK}
        """)
    assert states(execution) == {"a": "SUCCESS", "b": "FAILED"}
    assert (execution.error.code, execution.error.message) == ("NO_STOCK", "Task failure")


async def test_sleep_takes_its_time(run):
    execution = await run("""
        tasks:
          - {id: before, type: Return, format: "{{ now() | timestamp('Europe/London') }}"}
          - {id: nap, type: Sleep, duration: "{{ 'pt2h' }}"}
          - {id: after, type: Log, message: "{{ (now() | timestamp - outputs.before.value | number) / 60 }}"}
        """)
    assert messages(execution) == ["120"]


async def test_a_rendered_value_must_fit_its_key(run):
    execution = await run("tasks: [{id: a, type: Sleep, duration: \"{{ 'soon' }}\"}]")
    assert execution.error.code == "EXPRESSION_ERROR"
    assert "'duration': 'soon' is not a duration" in execution.error.message


@pytest.mark.parametrize("content", [r'{"n": 1}\n\n{"n": 2}\r\n', r'{n:1,note:"a: b"}\n{n:2}'])
async def test_a_loop_reads_its_values_from_a_stored_file(run, content):
    quoted = content.replace('"', r"\"")
    execution = await run(f"""
        tasks:
          - {{id: file, type: Write, content: "{quoted}"}}
          - id: rows
            type: Loop
            values: "{{{{ outputs.file.uri }}}}"
            fetchType: AUTO
            outputs: [{{id: n, value: "{{{{ fromJson(item.value).n }}}}"}}]
            tasks: [{{id: row, type: Return}}]
          - {{id: all, type: Log, message: "{{{{ loopOutputs(outputs.rows.outputs, 'n') }}}}"}}
        """)
    assert messages(execution) == ["[1,2]"]

import pytest

from support.flows import messages


async def test_variables_merge_and_are_removed_by_dotted_name(run):
    execution = await run("""
        variables: {db: {host: a, port: 1}, gone: x}
        tasks:
          - {id: set, type: SetVariables, variables: {db: {host: "{{ task.id }}", user: u}, new: 2}}
          - {id: unset, type: UnsetVariables, variables: [db.port, gone, never.there], ignoreMissing: true}
          - {id: show, type: Log, message: "{{ vars }}"}
        """)
    assert messages(execution) == ['{"db":{"host":"set","user":"u"},"new":2}']


async def test_labels_take_every_spelling(run):
    execution = await run("""
        labels: {a: flow}
        tasks:
          - {id: map, type: Labels, labels: {a: 1, "{{ 'b' }}": true}}
          - {id: list, type: Labels, labels: [{key: c, value: first}, {key: c, value: last}]}
          - {id: text, type: Labels, labels: '{"d": "text"}'}
          - {id: made, type: Labels, labels: "{{ {'e.f': 1.5} }}"}
          - {id: show, type: Log, message: "{{ [labels.a, labels.b, labels.c, labels.d, labels.e.f] }}"}
        """)
    assert messages(execution) == ['["1","true","last","text","1.5"]']


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ("type: SetVariables, variables: {a: 2}, overwrite: false", "VARIABLE_EXISTS"),
        ("type: UnsetVariables, variables: [a.b]", "VARIABLE_NOT_FOUND"),
        ("type: Labels, labels: {system.correlationId: mine}", "LABEL_INVALID"),
        ("type: Labels, labels: {a: ''}", "LABEL_INVALID"),
    ],
)
async def test_what_cannot_be_changed_fails(run, keys, code):
    execution = await run(f"variables: {{a: 1}}\ntasks: [{{id: t, {keys}}}]")
    assert execution.error.code == code

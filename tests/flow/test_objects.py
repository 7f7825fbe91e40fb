"""Flows built from typed objects."""

from datetime import timedelta

import pytest

import stanchion
from stanchion import Flow, Input, Link, Output, Retry
from stanchion.tasks import Fail, If, Log, OutputValues, Sequential


def test_objects_give_the_same_flow_as_text(load):
    built = Flow(
        id="main",
        inputs=[Input(id="n", type="INT", defaults=1)],
        tasks=[
            If(
                id="a",
                condition="{{ inputs.n }}",
                then=[Fail(id="b", retry=Retry(max_retries=1), timeout=timedelta(minutes=1))],
                else_=[Log(id="c", message="🚀", on_error=[Link(codes=["X"])])],
            )
        ],
        outputs=[Output(id="o", value=1e-7)],
    )
    written = load("""
        inputs: [{id: n, type: INT, defaults: 1}]
        tasks:
          - id: a
            type: If
            condition: "{{ inputs.n }}"
            then: [{id: b, type: Fail, retry: {maxRetries: 1}, timeout: 1m}]
            else: [{id: c, type: Log, message: 🚀, onError: [{codes: [X]}]}]
        outputs: [{id: o, value: 0.0000001}]
        """)
    assert stanchion.load(built).definition == written.definition


def test_a_problem_names_its_task_instead_of_a_line():
    inner = Log(id="inner", message="m", retry=Retry(max_retries=-1))
    with pytest.raises(stanchion.FlowError) as refusal:
        stanchion.load(Flow(id="f", tasks=[Sequential(id="outer", tasks=[inner, "oops"])]))
    assert str(refusal.value).splitlines() == [
        "flow 'f': task 'inner': 'maxRetries': -1 is less than 0",
        "flow 'f': task 'outer': an item of 'tasks' must be a mapping with a 'type', not 'oops'",
    ]


@pytest.mark.parametrize("value", [object(), float("nan"), b"bytes"])
def test_a_flow_holds_only_data(value):
    with pytest.raises(stanchion.Refusal, match="OutputValues 'a': 'values' must be JSON data"):
        stanchion.load(Flow(id="f", tasks=[OutputValues(id="a", values={"x": [value]})]))


def rename(error, context):
    return {"code": "RENAMED", "message": error.message}


async def test_a_function_can_be_a_mapper(engine):
    execution = await engine.run(stanchion.load(Flow(id="f", tasks=[Fail(id="a", error_mapper=rename)])))
    assert execution.error.code == "RENAMED"

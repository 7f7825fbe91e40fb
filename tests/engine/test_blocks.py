"""Choices, Parallel, Dag and Graph."""

import pytest

from support.flows import states, task


@pytest.mark.parametrize(("value", "ran"), [("a", "first"), ("c", "fallback")])
async def test_a_switch_takes_its_case_or_its_defaults(run, value, ran):
    execution = await run(f"""
        tasks:
          - {{id: pick, type: Switch, value: {value}, cases: {{a: [{{id: first, type: Return}}]}},
             defaults: [{{id: fallback, type: Return}}]}}
    """)
    assert list(states(execution)) == ["pick", ran]
    assert task(execution, "pick").outputs == {"value": value, "defaults": ran == "fallback"}


async def test_a_switch_without_a_match_fails(run):
    execution = await run("tasks: [{id: s, type: Switch, value: c, cases: {a: [{id: a, type: Return}]}}]")
    assert execution.error.code == "NO_MATCH"


async def test_parallel_tasks_start_together_and_none_starts_after_a_failure(run):
    execution = await run("""
        tasks:
          - id: all
            type: Parallel
            concurrent: 3
            tasks:
              - {id: second, type: Sleep, duration: 9, timeout: 1}
              - {id: first, type: Fail}
              - {id: slow, type: Sequential, tasks: [{id: nap, type: Sleep, duration: 1h}, {id: b, type: Return}]}
              - {id: never, type: Return}
            errors: [{id: alert, type: Return}]
    """)
    assert list(states(execution)) == ["all", "second", "first", "slow", "nap", "b", "alert"]
    assert execution.error.task_id == task(execution, "all").error.task_id == "first"


async def test_fail_fast_kills_the_others_and_lets_them_clean_up(run):
    execution = await run("""
        tasks:
          - {id: all, type: Parallel, failFast: true, tasks: [
              {id: a, type: Sleep, duration: 9, timeout: 1},
              {id: b, type: Sequential, tasks: [{id: nap, type: Sleep, duration: 1h}],
               finally: [{id: clean, type: Return}]}]}
    """)
    assert states(execution) == {
        "all": "FAILED",
        "a": "FAILED",
        "b": "KILLED",
        "nap": "KILLED",
        "clean": "SUCCESS",
    }


async def test_a_dag_goes_past_warnings_and_skips_but_starts_nothing_after_a_failure(run):
    execution = await run("""
        tasks:
          - {id: dag, type: Dag, tasks: [
              {task: {id: broken, type: Fail}, dependsOn: [warns, skips, absent]},
              {task: {id: warns, type: Fail, allowFailure: true}},
              {task: {id: skips, type: Fail, runIf: "false"}},
              {task: {id: absent, type: Fail, disabled: true}},
              {task: {id: slow, type: Sleep, duration: 1h}},
              {task: {id: unrelated, type: Return}, dependsOn: [slow]}]}
    """)
    assert list(states(execution)) == ["dag", "warns", "skips", "slow", "broken"]


GRAPHS = {
    "a join runs once, if any edge was taken": (
        """
        {id: a, type: Return, next: [{goto: left, when: "true"}, {goto: right, when: "false"}]},
        {id: left, type: Return, next: [join]}, {id: right, type: Return, next: [join, never]},
        {id: join, type: Return}, {id: never, type: Return}
        """,
        ("SUCCESS", ["a", "left", "join"]),
    ),
    "a failure halts only what is downstream": (
        """
        {id: a, type: Fail, next: [b]}, {id: b, type: Return, next: [join]}, {id: join, type: Return},
        {id: slow, type: Sleep, duration: 9, next: [join, free]}, {id: free, type: Return}
        """,
        ("FAILED", ["a", "slow", "free"]),
    ),
    "a handled failure spares what its link leads to": (
        """
        {id: a, type: Fail, next: [bill], onError: [{goto: note}]}, {id: b, type: Return, next: [bill]},
        {id: bill, type: Return, next: [done]}, {id: note, type: Return, next: [done]},
        {id: done, type: Return, format: "{{ error.code }}"}
        """,
        ("SUCCESS", ["a", "b", "note", "done"]),
    ),
    "a link without goto keeps to the normal path": (
        "{id: a, type: Fail, next: [b], onError: [{}]}, {id: b, type: Return}",
        ("SUCCESS", ["a", "b"]),
    ),
    "a shared error path runs although another failure found no link": (
        """
        {id: a, type: Fail, onError: [{codes: [OTHER], goto: note}]},
        {id: b, type: Fail, onError: [{goto: note}]}, {id: note, type: Return}
        """,
        ("FAILED", ["a", "b", "note"]),
    ),
    "an error path does not run after a success": (
        "{id: a, type: Return, onError: [{goto: note}]}, {id: note, type: Return}",
        ("SUCCESS", ["a"]),
    ),
    "a broken edge condition fails the graph": (
        "{id: a, type: Return, next: [{goto: b, when: '{{ missing }}'}]}, {id: b, type: Return}",
        ("FAILED", ["a"]),
    ),
}


@pytest.mark.parametrize(("tasks", "expected"), GRAPHS.values(), ids=GRAPHS)
async def test_graph(run, tasks, expected):
    execution = await run(f"tasks: [{{id: graph, type: Graph, tasks: [{tasks}]}}]")
    assert (execution.state, [run.task_id for run in execution.task_runs[1:]]) == expected

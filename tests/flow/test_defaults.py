def tasks_of(flow):
    return {task.id: task for task in flow.definition.tasks}


def test_defaults_merge_deeply_and_the_task_wins_unless_forced(load):
    tasks = tasks_of(
        load("""
        pluginDefaults:
          - {type: io.kestra.plugin.core, values: {level: DEBUG, method: PUT, timeout: 9}}
          - {type: Log, values: {level: WARN}, forced: "false"}
          - {type: io.kestra.plugin.core.http.Request, values: {uri: "http://a.test", headers: {a: 1, b: 1}}}
          - {type: Http, values: {timeout: 3}, forced: true}
        tasks:
          - {id: plain, type: Log, message: m}
          - {id: own, type: Log, message: m, level: ERROR}
          - {id: call, type: Http, headers: {b: 2}, timeout: 60}
          - {id: note, type: Comment, message: m}
        """)
    )
    assert (tasks["plain"].level, tasks["plain"].timeout, tasks["own"].level) == ("WARN", 9, "ERROR")
    call = tasks["call"]
    assert (call.method, call.headers, call.timeout) == ("PUT", {"a": "1", "b": "2"}, 3)
    assert tasks["note"].timeout is None


def test_one_databases_defaults_do_not_reach_another(load):
    tasks = tasks_of(
        load("""
        taskDefaults:
          - {type: io.kestra.plugin.jdbc.postgresql, values: {url: "postgresql://db.test/a"}}
          - {type: io.kestra.plugin.jdbc.sqlite, values: {url: "sqlite:b.db"}}
        tasks:
          - {id: a, type: io.kestra.plugin.jdbc.postgresql.Query, sql: SELECT 1}
          - {id: b, type: io.kestra.plugin.jdbc.sqlite.Query, sql: SELECT 1}
        """)
    )
    assert (tasks["a"].url, tasks["b"].url) == ("postgresql://db.test/a", "sqlite:b.db")


def test_a_faulty_default_is_reported_once_where_it_is_written(problems):
    assert problems("""
        id: f
        pluginDefaults:
          - {type: Log, values: {levl: WARN, cost: free}}
          - {type: Htpp, values: {timeout: 3}}
          - {type: io.kestra.plugin.core.flow, values: {colour: red}}
          - {type: 7, values: []}
        tasks: [{id: a, type: Log, message: m}, {id: b, type: Log, message: m}]
        """) == [
        "3:26 Log has no key 'levl'; did you mean 'level'?",
        "3:38 'cost' must be a number, not 'free'",
        "4:6 there is no task type 'Htpp'; did you mean 'Http'?",
        "5:49 io.kestra.plugin.core.flow has no key 'colour'",
        "6:15 'values' must be a mapping, not a list",
    ]


def test_defaults_that_hold_tasks_cannot_multiply_without_end(problems):
    text = """
        id: f
        pluginDefaults: [{type: Sequential, values: {tasks: [{id: a, type: Sequential}, {id: b, type: Sequential}]}}]
        tasks: [{id: t, type: Sequential}]"""
    (problem,) = problems(text, max_flow_nodes=2000)
    assert "STANCHION_MAX_FLOW_NODES" in problem

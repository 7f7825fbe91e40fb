import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from stanchion.actions.connections.checks import check_connection
from stanchion.actions.connections.records import save_connection
from stanchion.actions.sql import sqlite

from support.bench import IF_TRANSIENT, Bench
from support.postgres import PASSWORD, USER
from support.service import unused_port

TABLE = "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT NOT NULL, CHECK (id > 0));"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.fixture(scope="module")
def module_database(postgres):
    return postgres.new_database()


@pytest.fixture
def postgres_url(module_database):
    with psycopg.connect(module_database) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return module_database


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return "sqlite:data.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


def sql(url, text, **keys):
    return {"type": "Sql", "url": url, "sql": text, **keys}


async def rows(bench, url, text):
    return (await bench.run(sql(url, text))).outputs["rows"]


async def test_parameters_stay_data(bench, url):
    name = "O'Neil'); DROP TABLE t; -- 100% :id ?"
    insert = TABLE + "INSERT INTO t VALUES (:id, :name)"
    task = sql(url, insert, parameters={"id": "{{ 1 + 1 }}", "name": "{{ inputs.v }}"})
    assert (await bench.run(task, inputs={"v": name})).outputs["rowCount"] == 1
    assert await rows(bench, url, "SELECT * FROM t") == [{"id": 2, "name": name}]
    assert (await bench.run(sql(url, "SELECT '{{ inputs.v }}'"), inputs={"v": name})).code == "UNSAFE_VALUE"


@pytest.mark.parametrize(
    ("values", "parameters", "count"),
    [
        (":id, :name", [{"id": 1, "name": "a", "unused": 0}, {"id": 2, "name": "b"}], 2),
        ("?, ?", [[1, "a"], [2, "b"]], 2),
        ("$1, $2", [1, "a"], 1),
        (":id, :name", [], 0),
    ],
)
@pytest.mark.parametrize("returning", ["", "RETURNING id"])
async def test_a_batch_runs_once_for_each_set(bench, url, values, parameters, count, returning):
    result = await bench.run(
        sql(url, f"{TABLE} INSERT INTO t VALUES ({values}) {returning}", parameters=parameters)
    )
    ids = [{"id": number} for number in range(1, count + 1)]
    assert (result.outputs["rows"], result.outputs["rowCount"]) == (ids if returning else [], count)
    assert await rows(bench, url, "SELECT id FROM t ORDER BY id") == ids


async def test_a_failure_undoes_everything(bench, url):
    await bench.run(sql(url, TABLE))
    text = "INSERT INTO t VALUES (9, 'z'); INSERT INTO t VALUES (?, 'a')"
    assert (await bench.run(sql(url, text, parameters=[[1], [2], [1]]))).code == "SQL_23505"
    assert await rows(bench, url, "SELECT * FROM t") == []


async def test_without_a_transaction_each_statement_commits(bench, url):
    text = TABLE + "INSERT INTO t VALUES (1, 'a'); VACUUM; SELECT absent"
    assert (await bench.run(sql(url, text, transaction=False))).code == "SQL_42703"
    assert await rows(bench, url, "SELECT id FROM t") == [{"id": 1}]


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("INSERT INTO t VALUES (1, NULL)", "23502"),
        ("INSERT INTO t VALUES (-1, 'a')", "23514"),
        ("CREATE TABLE u (id INTEGER REFERENCES t); INSERT INTO u VALUES (5)", "23503"),
        ("SELEKT 1", "42601"),
        ("SELECT * FROM absent", "42P01"),
        (TABLE, "42P07"),
    ],
)
async def test_both_databases_give_the_same_sqlstate(bench, url, text, state):
    result = await bench.run(sql(url, TABLE + text, retry=IF_TRANSIENT))
    assert (result.code, result.error.payload["sqlState"], result.attempts) == (f"SQL_{state}", state, 1)


@pytest.mark.parametrize(
    ("text", "parameters", "cause"),
    [
        ("SELECT :a, :b", {"a": 1}, "no value for :b"),
        ("SELECT :a", [{"a": 1}, {}], "set 2 of 'parameters'"),
        ("SELECT ?", [1, 2], "2 values for 1"),
        ("SELECT 1", {"a": 1}, "no placeholder"),
        ("SELECT 1; COMMIT; SELECT 2", None, "remove COMMIT"),
        ("; -- nothing", None, "no statement"),
    ],
)
async def test_sql_that_cannot_work_as_written_is_not_run(bench, text, parameters, cause):
    error = (await bench.run(sql("sqlite::memory:", text, parameters=parameters))).error
    assert error.code == "INVALID_REQUEST"
    assert cause in error.message


async def test_statements_end_only_at_real_semicolons(bench, url):
    text = """BEGIN; -- it's; :here
        SELECT 'a;'' :b %' AS "x;y", /* ; :c */ :d AS d; SELECT 1 AS id, 2 AS id; COMMIT;"""
    result = await bench.run(sql(url, text, parameters={"d": "é"}), read="outputs.task.outputs")
    assert [each["rows"] for each in result.read] == [[{"x;y": "a;' :b %", "d": "é"}], [{"id": 1, "id_2": 2}]]


async def test_postgres_function_bodies_and_casts_are_left_whole(bench, postgres_url):
    text = r"""
        CREATE FUNCTION f() RETURNS int AS $body$ BEGIN RETURN 1; END $body$ LANGUAGE plpgsql;
        CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 2 END; END;
        SELECT f(), g(), :map::jsonb ? 'k' AS has, E'\';' AS e /* a /* nested; */ one */"""
    result = await bench.run(sql(postgres_url, text, parameters={"map": {"k": None}}))
    assert result.outputs["rows"] == [{"f": 1, "g": 2, "has": True, "e": "';"}]


async def test_a_sqlite_trigger_is_left_whole(bench):
    text = f"""{TABLE} CREATE TRIGGER up AFTER INSERT ON t BEGIN UPDATE t SET name = upper(name); END;
        INSERT INTO t VALUES (1, 'a'); SELECT name, x'00ff' AS raw FROM t"""
    assert await rows(bench, "jdbc:sqlite:", text) == [{"name": "A", "raw": "AP8="}]


async def test_postgres_values_become_json(bench, postgres_url):
    values = {
        "19.90": 19.9,
        "5::numeric": 5,
        "12345678901234567890.123": "12345678901234567890.123",
        "'NaN'::float8": "NaN",
        "timestamptz '2030-01-02 03:04:05+00'": "2030-01-02T03:04:05Z",
        "ARRAY[date '2030-01-02', NULL]": ["2030-01-02", None],
        "interval '1 month'": "1 mon",
        "'[1]'::jsonb": [1],
        "'\\x00ff'::bytea": "AP8=",
        "inet '192.0.2.1'": "192.0.2.1",
    }
    (row,) = await rows(bench, postgres_url, "SELECT " + ", ".join(values))
    assert list(row.values()) == list(values.values())


@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({"fetchType": "FETCH"}, [{"n": 1}, 2, 2]),
        ({"fetchOne": True}, [{"n": 1}, 1, 2]),
        ({"fetchType": "NONE"}, [None, 0, 2]),
    ],
)
async def test_fetch_types(bench, url, keys, seen):
    read = "[outputs.task.row, outputs.task.size, outputs.task.rowCount]"
    assert (await bench.run(sql(url, "SELECT 1 AS n UNION ALL SELECT 2", **keys), read=read)).read == seen


async def test_an_endless_result_is_stopped_and_undone_but_a_large_one_can_be_stored(tmp_path, url):
    async with Bench(tmp_path, max_output_size=2000) as bench:
        assert (await bench.run(sql(url, f"{TABLE} {COUNTING} SELECT i FROM n"))).code == "OUTPUT_TOO_LARGE"
        stored = (
            await bench.run(sql(url, f"{TABLE} {COUNTING} SELECT i FROM n LIMIT 1000", store=True))
        ).outputs
        lines = b"".join(bench.files.get(stored["uri"])).splitlines()
    assert (stored["size"], len(lines), json.loads(lines[-1])) == (1000, 1000, {"i": 1000})


@pytest.mark.parametrize("endless", ["SELECT max(i) FROM n", "UPDATE t SET id = (SELECT max(i) FROM n)"])
async def test_a_timeout_cancels_the_statement_and_frees_its_locks(bench, url, endless):
    await bench.run(sql(url, TABLE))
    insert = "INSERT INTO t VALUES (1, 'a');"
    assert (await bench.run(sql(url, f"{insert} {COUNTING} {endless}", timeout="200ms"))).code == "TIMEOUT"
    assert (await bench.run(sql(url, insert, timeout=20))).outputs["rowCount"] == 1


async def test_a_busy_sqlite_file_is_transient(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_PATIENCE", 0)
    with closing(sqlite3.connect(tmp_path / "data.db")) as other:  # Beside the flow.
        other.execute("BEGIN EXCLUSIVE")
        result = await bench.run(sql("sqlite:///data.db", TABLE, retry=IF_TRANSIENT))
    assert (result.code, result.attempts) == ("SQL_55P03", 2)


async def test_a_check_does_not_create_a_missing_sqlite_file(bench, tmp_path):
    save_connection(bench.connections, "db", {"type": "database", "url": f"jdbc:sqlite:{tmp_path}/typo.db"})
    assert "does not exist" in (await check_connection(bench.connections, "db", bench.settings)).last_error
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(
    ("state", "transaction", "attempts"), [("40001", True, 2), ("40P01", True, 2), ("40P01", False, 1)]
)
async def test_a_conflict_is_transient_if_all_was_undone(bench, postgres_url, state, transaction, attempts):
    text = f"DO $$ BEGIN RAISE SQLSTATE '{state}'; END $$"
    result = await bench.run(sql(postgres_url, text, transaction=transaction, retry=IF_TRANSIENT))
    assert (result.code, result.attempts) == (f"SQL_{state}", attempts)


async def test_a_lost_connection_is_told_from_one_never_made(bench, postgres_url):
    lost = await bench.run(
        sql(postgres_url, "SELECT pg_terminate_backend(pg_backend_pid())", retry=IF_TRANSIENT)
    )
    absent = await bench.run(sql(f"postgresql://127.0.0.1:{unused_port()}/x", "SELECT 1", retry=IF_TRANSIENT))
    assert (lost.code, lost.attempts) == ("NETWORK_DROPPED", 1)
    assert (absent.code, absent.attempts) == ("NETWORK_UNREACHABLE", 2)


async def test_a_refused_login_is_not_a_network_fault(bench, postgres, postgres_url):
    wrong = await bench.run(sql(postgres_url.replace(PASSWORD, "wrong-one"), "SELECT 1"))
    assert wrong.code == "SQL_28P01"
    assert "wrong-one" not in wrong.shown
    assert (await bench.run(sql(postgres.url("absent"), "SELECT 1"))).code == "SQL_3D000"
    assert (await bench.run(sql(postgres_url + "?sslmode=require", "SELECT 1"))).code == "TLS_ERROR"


async def test_a_jdbc_url_works_directly_and_as_a_connection(bench, postgres):
    login = {"username": USER, "password": PASSWORD}
    url = f"jdbc:postgresql://127.0.0.1:{postgres.port}/postgres?currentSchema=sales&ssl=false"
    save_connection(bench.connections, "db", {"type": "database", "url": url, **login})
    assert (await check_connection(bench.connections, "db", bench.settings)).state == "READY"
    for keys in ({"url": url, **login}, {"connection": "db"}):
        result = await bench.run({"type": "Sql", "sql": "SHOW search_path", **keys})
        assert result.outputs["rows"] == [{"search_path": "sales"}]

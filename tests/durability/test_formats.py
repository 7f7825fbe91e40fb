"""What each format version stored opens, whole, and carries on. `formats/` has a dump of each."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import stanchion
from stanchion.store.schema import FORMAT_VERSION

from support.flows import decisions, messages, task


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def database(request, tmp_path, monkeypatch, own_settings):
    monkeypatch.setenv("STANCHION_KEY", "the-key-of-the-stored-fixture-0123456789")
    (tmp_path / "home").mkdir()
    with closing(sqlite3.connect(tmp_path / "home" / "stanchion.db")) as connection:
        connection.executescript((Path(__file__).parent / "formats" / f"{request.param}.sql").read_text())


@pytest.fixture
def ids(engine):
    return {summary.flow_id: summary.id for summary in engine.executions()}


async def test_a_finished_execution_reads_as_it_was(engine, ids):
    execution = engine.get(ids["finished"])
    assert (execution.state, execution.outputs, execution.cost) == ("SUCCESS", {"code": "MAPPED"}, 8)
    assert (decisions(execution, "a"), messages(execution, "INFO")) == (["retry", "exhausted"], ["x", "y"])
    assert task(execution, "a").attempts[0].raw_error.code == "BUSY"
    assert [each.id for each in engine.executions(stanchion.Search(labels={"team": "billing"}))] == [
        execution.id
    ]


async def test_the_unfinished_ones_carry_on(engine, ids):
    assert [execution.id for execution in await engine.recover()] == [ids["retrying"]]
    assert (await engine.answer(ids["waiting"], True)).outputs == {"all": "fixture-secret kept"}
    await engine.skip(ids["held"], "a")
    assert len(task(await engine.restart(ids["failed"]), "a").attempts) == 2
    assert {summary.state for summary in engine.executions()} == {"SUCCESS"}


async def test_its_tables_become_those_of_a_new_store(engine, tmp_path):
    query = "SELECT m.name, c.name, c.type FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, 2"
    async with stanchion.Engine(tmp_path / "new") as new:
        assert engine.store.database.rows(query) == new.store.database.rows(query)

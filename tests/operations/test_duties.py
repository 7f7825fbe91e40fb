import asyncio
from contextlib import AsyncExitStack

import pytest
from triggers.harness import executions, move_to, on_both_databases, until

from stanchion.errors import Refusal
from stanchion.server import duties as module
from stanchion.server.duties import duties

HOURLY = "triggers: [{id: t, type: Schedule, cron: '@hourly'}]\ntasks: [{id: a, type: Log, message: x}]"


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr(module, "ROUND", 0.01)


@on_both_databases
async def test_a_standby_takes_over_executions_and_schedules(engine, open_engine, clock, load, run):
    move_to(clock, "2030-01-01T00:59:40Z")
    engine.save(load(HOURLY))
    other = await open_engine()
    async with AsyncExitStack() as first_life:
        first = await first_life.enter_async_context(duties(engine, None))
        async with duties(other, None) as second:
            sleeper = await run("id: nap\ntasks: [{id: a, type: Sleep, duration: 30s}]", wait=False)
            await until(lambda: other.store.database.rows("SELECT * FROM schedules"))
            assert (first.is_active, second.is_active) == (True, False)
            await first_life.aclose()
            await engine.close()
            clock.advance(40)
            await until(lambda: other.get(sleeper.id).done and executions(other))
            assert (second.is_active, len(executions(other))) == (True, 1)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_a_server_that_loses_its_session_stands_down(engine, open_engine):
    other = await open_engine()
    async with duties(engine, None) as first:
        session = engine.store.database.value("SELECT pg_backend_pid()")
        assert other.store.database.value("SELECT pg_terminate_backend(?, 5000)", (session,))
        async with duties(other, None) as second:
            await until(lambda: not first.is_active)
            await asyncio.sleep(0.1)
            assert (first.is_active, second.is_active) == (False, True)
        await until(lambda: first.is_active)


async def test_only_a_retention_makes_a_server_delete(engine, open_engine, run, clock):
    await run("tasks: [{id: a, type: Log, message: x}]")
    clock.advance(7200)
    recent = await run("tasks: [{id: a, type: Log, message: x}]")
    async with duties(engine, None):
        await asyncio.sleep(0.05)
    assert len(engine.executions()) == 2
    async with duties(await open_engine(retention=3600), None):
        await until(lambda: [each.id for each in engine.executions()] == [recent.id])


@pytest.mark.parametrize("setting", ["smtp_url", "otlp_endpoint"])
async def test_a_setting_that_cannot_work_is_refused_at_the_start(open_engine, setting):
    with pytest.raises(Refusal, match=setting.upper()):
        async with duties(await open_engine(**{setting: "localhost"}), None):
            pytest.fail("it started")


async def test_the_flows_folder_is_loaded_before_the_server_answers(engine, tmp_path):
    with pytest.raises(Refusal, match="not a folder"):
        async with duties(engine, tmp_path / "flows"):
            pytest.fail("it started")
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/good.yaml").write_text(f"id: good\n{HOURLY}")
    (tmp_path / "flows/bad.yaml").write_text("id: bad")
    async with duties(engine, tmp_path / "flows") as server:
        assert engine.flow("default", "good").id == "good"
        assert ["needs 'tasks'" in each.message for each in server.flow_problems] == [True]

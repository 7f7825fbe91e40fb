"""One execution's trouble stays its own, and leaves nothing half done."""

import asyncio

import pytest

import stanchion
from stanchion.core.state import Person
from stanchion.runtime.live import Live
from stanchion.store.database import StoreError
from stanchion.tasks import Python, Sleep

from support.processes import until

LOG = "tasks: [{id: a, type: Log, message: x}]"
CHILD = "id: child\ntasks: [{id: a, type: Sleep, duration: 1}]"


@pytest.fixture(autouse=True)
def nobody_waits_for_ever(monkeypatch):
    def bounded(method):
        async def call(*arguments, **options):
            async with asyncio.timeout(20):
                return await method(*arguments, **options)

        return call

    for name in ("run", "wait", "kill", "comment", "recover", "drain"):
        monkeypatch.setattr(stanchion.Engine, name, bounded(getattr(stanchion.Engine, name)))


def fail_next_commit(engine, *, stored=False, meanwhile=lambda: None):
    database = engine.store.database

    def fail():
        del database.commit
        database.commit() if stored else database.rollback()
        meanwhile()
        raise StoreError("the connection dropped")

    database.commit = fail


def break_once(monkeypatch, name, when):
    original = getattr(Live, name)

    def broken(live, *arguments):
        if when(live):
            monkeypatch.setattr(Live, name, original)
            raise RuntimeError("a bug")
        return original(live, *arguments)

    monkeypatch.setattr(Live, name, broken)


@pytest.fixture
def unstorable(monkeypatch):
    """No execution of the flow `child` can be stored."""
    identity = Live.identity
    monkeypatch.setattr(
        Live,
        "identity",
        lambda live: identity(live)._replace(flow_id=None) if "child" in live.flow_name else identity(live),
    )


async def test_a_limit_beyond_the_databases_integers_is_no_trouble(run):
    assert (await run(f"concurrency: {{limit: {10**30}}}\n{LOG}")).state == "SUCCESS"


async def test_a_parent_does_not_wait_for_a_child_that_was_never_stored(run, unstorable):
    with pytest.raises(stanchion.Refusal, match="cannot take"):
        await run("tasks: [{id: call, type: Subflow, flowId: child}]", others=[CHILD])


async def test_a_row_that_can_never_be_stored_holds_up_no_other(run, engine, unstorable):
    bad, good = await asyncio.gather(run(CHILD), run(LOG), return_exceptions=True)
    assert "cannot take" in str(bad)
    assert [(each.id, each.state) for each in engine.executions()] == [(good.id, "SUCCESS")]


async def test_a_command_that_can_never_be_stored_is_refused_and_the_next_is_taken(engine, run, database):
    execution = await run("tasks: [{id: a, type: Pause}]")
    if database == "postgres":
        with pytest.raises(stanchion.Refusal, match="cannot take"):
            await engine.comment(execution.id, "hello", by=Person("a\0b", None))
    assert [each.kind for each in (await engine.kill(execution.id)).activity] == ["kill"]


@pytest.mark.parametrize("key", [None, "order-7"])
async def test_a_start_that_is_not_stored_is_not_acknowledged(engine, run, monkeypatch, key):
    break_once(monkeypatch, "announce", lambda live: True)
    with pytest.raises(stanchion.Refusal, match="a bug"):
        await run(LOG, key=key, wait=False)
    assert (await run(LOG, key=key)).state == "SUCCESS"


@pytest.mark.parametrize("where", ["announce", "status"])
async def test_what_an_execution_began_in_the_turn_that_broke_is_not_kept(engine, run, monkeypatch, where):
    flow = """
        tasks:
          - {id: nap, type: Sleep, duration: 1}
          - {id: note, type: KvSet, key: k, value: 1, overwrite: false}
          - {id: call, type: Subflow, flowId: child, wait: false}
    """
    break_once(monkeypatch, where, lambda live: live.execution.final)
    with pytest.raises(stanchion.Refusal, match="a bug"):
        await run(flow, others=[CHILD])
    async with stanchion.Engine(clock=engine.driver.clock) as other:
        assert [each.state for each in await other.recover()] == ["SUCCESS"]
    assert len(engine.executions()) == 2


async def test_a_parent_that_is_set_aside_does_not_lose_its_childs_result(engine, run, monkeypatch):
    break_once(
        monkeypatch, "announce", lambda live: live.execution.final and not live.execution.origin.parent
    )
    with pytest.raises(stanchion.Refusal, match="a bug"):
        await run("tasks: [{id: call, type: Subflow, flowId: child}]", others=[CHILD])
    await engine.close()
    async with stanchion.Engine() as other:
        assert [each.state for each in await other.recover()] == ["SUCCESS"]


async def test_a_letter_whose_commit_lost_its_answer_arrives_once(database, load):
    async with stanchion.Engine() as owner, stanchion.Engine() as sender:
        execution = await owner.run(load("tasks: [{id: a, type: Sleep, duration: 50}]"), wait=False)
        fail_next_commit(sender, stored=True, meanwhile=owner.driver.watch._look)
        await sender.comment(execution.id, "hello")
        await owner.kill(execution.id)
        assert [each.kind for each in owner.get(execution.id).activity] == ["comment", "kill"]


async def test_a_key_that_is_taken_while_its_commit_fails_starts_nothing_more(engine, load):
    flow = load(LOG)
    engine.save(flow)
    async with stanchion.Engine() as other:
        fail_next_commit(engine)
        first = asyncio.ensure_future(engine.run(flow, key="order-7"))
        await until(lambda: engine.driver.is_stalled)
        second = await other.run(flow, key="order-7")
        assert (await first).id == second.id
    assert len(engine.executions()) == 1


async def test_a_server_drives_what_it_claimed_without_hearing_so(engine, run, clock):
    engine.driver.watch.serving = True
    await run("tasks: [{id: a, type: Sleep, duration: 1h}]", wait=False)
    fail_next_commit(engine, stored=True)
    clock.advance(3600)
    await until(lambda: engine.executions()[0].state == "SUCCESS")


async def test_an_engine_that_is_fenced_off_one_execution_goes_on(database, load, monkeypatch):
    async with stanchion.Engine() as first, stanchion.Engine() as second:
        execution = await first.run(load("tasks: [{id: a, type: Sleep, duration: 50}]"), wait=False)
        monkeypatch.setattr(second.store.database, "is_held", lambda name: False)
        await second.kill(execution.id)
        with pytest.raises(stanchion.Refusal, match="another engine"):
            await first.comment(execution.id, "hello")
        assert (await first.wait(execution.id)).state == "KILLED"


async def test_a_refused_write_leaves_no_transaction_open(engine):
    def refuse():
        raise stanchion.Refusal("no")

    with pytest.raises(stanchion.Refusal):
        await engine.driver.transact(lambda: engine.driver.batch.write_now(refuse))
    assert not engine.store.database.in_transaction


async def test_a_damaged_letter_sets_aside_only_its_addressee(engine, run):
    bad, good = [await run("tasks: [{id: a, type: Sleep, duration: 50}]", wait=False) for _ in range(2)]
    engine.store.inbox.post([("1", bad.id, b"[1,")])
    engine.driver.watch.follow("nothing")
    await until(lambda: engine.troubles or not engine.store.inbox.addressees())
    assert (list(engine.troubles), len(engine.store.inbox.letters(bad.id))) == ([bad.id], 1)
    assert (await engine.wait(good.id)).state == "SUCCESS"


@pytest.mark.parametrize("id", ["a\0b", "\udc80", 7, None])
async def test_an_id_that_cannot_be_one_is_not_found(engine, id):
    for ask in (engine.wait, engine.kill):
        with pytest.raises(stanchion.Refusal, match="there is no execution"):
            await ask(id)
    with pytest.raises(stanchion.Refusal, match="there is no execution"):
        engine.get(id)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
class TestInOneProcess:
    async def test_flows_that_differ_only_in_their_closures_keep_their_own(self, engine):
        calls = []

        def flow_for(name):
            async def step():
                calls.append(name)

            tasks = [
                Python(id="a", function=step),
                Sleep(id="b", duration=3600),
                Python(id="c", function=step),
            ]
            return stanchion.load(stanchion.Flow(id="f", tasks=tasks))

        ann, bob = flow_for("ann"), flow_for("bob")
        await asyncio.gather(*(engine.run(flow) for flow in (ann, bob, ann)))
        assert (calls.count("ann"), calls.count("bob")) == (4, 2)

    async def test_code_that_cancels_itself_or_raises_no_exception_fails_its_task(self, engine):
        class Odd(BaseException):
            pass

        async def cancels():
            asyncio.current_task().cancel()
            await asyncio.sleep(1)

        async def raises():
            raise Odd

        for function, code in ((cancels, "CancelledError"), (raises, "Odd")):
            execution = await engine.run(stanchion.Flow(id="f", tasks=[Python(id="a", function=function)]))
            assert execution.error.code == code

    async def test_closing_releases_whoever_drains(self, database, load):
        async with stanchion.Engine() as engine:
            await engine.run(load("tasks: [{id: a, type: Sleep, duration: 50}]"), wait=False)
            draining = asyncio.ensure_future(engine.drain())
            await asyncio.sleep(0.01)
            await engine.close()
            with pytest.raises(stanchion.Refusal, match="closed"):
                await draining

    async def test_a_look_does_not_ask_after_every_awaited_execution(self, database, load, monkeypatch):
        flow = load("tasks: [{id: a, type: Sleep, duration: 1d}]")
        async with stanchion.Engine() as engine:
            watch, asked, get = engine.driver.watch, [], engine.store.executions.get
            started = await asyncio.gather(*(engine.run(flow, wait=False) for _ in range(500)))
            waiters = [watch.rest(each.id) for each in started]
            watch._look()
            monkeypatch.setattr(engine.store.executions, "get", lambda id: asked.append(id) or get(id))
            watch._look()
            assert len(asked) <= 200
            for waiter in waiters:
                waiter.cancel()
            await until(lambda: not watch._waiters)

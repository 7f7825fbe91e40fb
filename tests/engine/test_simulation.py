"""Random flows on the real engine, with random answers, delays, crashes and operators.

For a longer run: SIMULATION_SEEDS=0:5000 pytest tests/engine/test_simulation.py
"""

import asyncio
import json
import os
from contextlib import suppress
from random import Random

import pytest
from engine.promises import Promises
from engine.random_flows import CODES, CONCURRENCY, GATED, FlowMaker, revised
from engine.stage import HANG, Stage

import stanchion
from stanchion.errors import Conflict, NotFound
from stanchion.flow.problems import FlowError
from stanchion.runtime.clock import Clock
from stanchion.runtime.results import Execution

SEEDS = range(*map(int, os.environ.get("SIMULATION_SEEDS", "0:40").split(":")))


class Timer:
    def __init__(self, timers, when, ring):
        self.timers, self.when, self.ring = timers, when, ring
        timers.append(self)

    def cancel(self):
        with suppress(ValueError):
            self.timers.remove(self)


class HandClock(Clock):
    """Stands still until it is moved."""

    def __init__(self):
        self.time, self.timers = 1_800_000_000.0, []
        self.now = lambda: self.time

    def call_at(self, when, callback):
        return Timer(self.timers, when, callback)

    def move(self, lateness=0):
        self.time = max(self.time, min(timer.when for timer in self.timers)) + lateness
        for timer in [timer for timer in self.timers if timer.when <= self.time]:
            timer.cancel()
            timer.ring()


class Simulation:
    def __init__(self, seed, stage):
        self.random, self.stage, self.clock = Random(seed), stage, HandClock()
        self.flows = {
            "main": FlowMaker(self.random, "child").flow("main"),
            "child": FlowMaker(self.random).flow("child"),
        }
        self.failure_rate = self.random.choice([0.1, 0.3, 0.6])
        self.mischief = self.random.choice([0, 0.03, 0.15])
        self.may_abort = self.random.random() < 0.3
        self.killed = self.has_ever_killed = False
        self.held = {}

    async def open(self):
        self.engine = await stanchion.Engine(clock=self.clock, random=self.random).__aenter__()
        await self.engine.recover(wait=False)

    async def play(self):
        main, child = (stanchion.loads(json.dumps(flow)) for flow in self.flows.values())
        await self.engine.run(main, others=[child], wait=False)
        for _ in range(4):
            await self.until_all_have_ended()
            for summary in self.engine.executions():
                execution = self.engine.get(summary.id)
                # An operator's kill is a child's second if its parent has already stopped it.
                aborted = self.may_abort or (self.has_ever_killed and summary.parent_id)
                promises = Promises(execution, self.flows[summary.flow_id], self.stage.calls, aborted)
                promises.check(is_revised=summary.revision > 1)
            await self.stage.until(self.no_call_is_counted)
            self.incidents_are_the_failed_executions()
            if not await self.mend():
                break
        assert not self.stage.overlaps

    def no_call_is_counted(self):
        return not any(each.calls_under_way for each in self.engine.dependencies.all())

    def incidents_are_the_failed_executions(self):
        failed = sum(each.state == "FAILED" for each in self.engine.executions())
        assert sum(each.count for each in self.engine.incidents.all()) == failed

    def unfinished(self):
        return [each.id for each in self.engine.executions() if each.ended_at is None]

    async def until_all_have_ended(self):
        self.killed, stalled = False, 0
        for _ in range(20_000):
            for _ in range(self.random.choice([0, 1, 2, 6, 6])):
                await asyncio.sleep(0)
                self.compare_with_journal()
            assert not self.engine.troubles
            assert sum(call.name.endswith(GATED) for call in self.stage.under_way) <= CONCURRENCY
            if not (unfinished := self.unfinished()) and self.engine.driver.is_idle:
                return
            if unfinished and self.random.random() < self.mischief:
                await self.make_mischief(unfinished)
            if await self.let_something_happen(unfinished):
                stalled = 0
            elif self.engine.driver.working:  # a mapper, in its worker process
                await self.stage.until(lambda: self.stage.under_way or not self.engine.driver.working)
            else:
                stalled += 1
                assert stalled < 200, "no attempt, timer or named wait can move it"
                await asyncio.sleep(0.005 if stalled > 10 else 0)
        raise AssertionError("it does not end")

    async def let_something_happen(self, unfinished):
        random = self.random
        calls = [call for call in self.stage.under_way if not call.answer.done()]
        if calls and (random.random() < 0.8 or not self.clock.timers):
            for call in random.sample(calls, random.choice([1, 1, len(calls)])):
                call.answer.set_result(random.choice(CODES) if random.random() < self.failure_rate else None)
            return True
        if not calls and not self.engine.driver.is_idle:
            return False
        steps = [step for each in unfinished for step in self.engine.get(each).next_steps]
        steps = [step for step in steps if step.action != "child"]
        if steps and (random.random() < 0.7 or not self.clock.timers):
            return await self.take(random.choice(steps))
        if self.clock.timers:
            self.clock.move(random.choice([0, 0, 0, 50]))
            return True
        return False

    async def make_mischief(self, unfinished):
        if self.random.random() < 0.7:
            await self.engine.close()
            self.clock.time += self.random.choice([0, 0, 10, 300])
            await self.open()
            self.compare_with_journal()
        elif self.may_abort or not self.killed:
            self.killed = self.has_ever_killed = True
            with suppress(Conflict):
                await self.engine.kill(self.random.choice(unfinished), wait=False)

    async def mend(self):
        """Takes one of the steps that the engine offers, none of which it may refuse; or replays."""
        last = self.engine.get([each.id for each in self.engine.executions() if each.flow_id == "main"][-1])
        latest = self.random.random() < 0.2 and self.revise()
        if last.task_runs and self.random.random() < 0.2:
            run = self.random.choice(last.task_runs)
            with suppress(Conflict, NotFound):  # as for a handler, or a task that is gone
                await self.engine.replay(last.id, run.task_id, index=run.indexes, latest=latest, wait=False)
            return True
        if latest:
            with suppress(Conflict):
                self.engine.preview_restart(last.id, latest=True)
                await self.engine.restart(last.id, latest=True, wait=False)
            return True
        if steps := last.next_steps:
            self.engine.preview_restart(last.id)
            assert await self.take(self.random.choice(steps))
        return bool(steps)

    def revise(self):
        with suppress(FlowError):  # the change may leave an edge without its target
            return bool(
                self.engine.save(stanchion.loads(json.dumps(revised(self.flows["main"], self.random))))
            )
        return False

    async def take(self, step):
        engine, options = self.engine, {"index": step.indexes, "task_id": step.task_id, "wait": False}
        commands = {
            "approve": lambda: engine.answer(step.execution_id, self.random.random() < 0.7, **options),
            "resume": lambda: engine.resume(step.execution_id, **options),
            "signal": lambda: engine.signal(step.execution_id, step.signal, wait=False),
            "skip": lambda: engine.skip(step.execution_id, **options),
            "retry": lambda: engine.release(step.execution_id, retry=True, **options),
            "fail": lambda: engine.release(step.execution_id, retry=False, **options),
            "restart": lambda: engine.restart(step.execution_id, wait=False),
        }
        with suppress(Conflict):  # the time for a wait may just have passed
            return await commands[step.action]()
        return False

    def compare_with_journal(self):
        """Whenever an execution leaves memory, loading it gives the same document."""
        driver = self.engine.driver
        for live in [live for live in self.held.values() if driver.live.get(live.id) is not live]:
            del self.held[live.id]
            stored, next_seq = driver.load(live.id)
            if next_seq == live.next_seq and not live.machine.facts:
                assert Execution(stored).document() == Execution(live.execution).document()
        self.held.update(driver.live)


@pytest.mark.parametrize("seed", SEEDS)
async def test_every_promise_holds_whatever_happens(seed, caplog):
    with Stage(default=HANG) as stage:
        simulation = Simulation(seed, stage)
        print(json.dumps(simulation.flows))
        await simulation.open()
        try:
            await simulation.play()
        finally:
            await simulation.engine.close()
    assert not caplog.records

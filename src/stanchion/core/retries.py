"""Retry arithmetic: whether to try again, and when."""

from collections.abc import Mapping
from random import Random
from typing import Literal, NamedTuple

from stanchion.core.errors import STOPPED, Error, Selection
from stanchion.durations import seconds
from stanchion.flow.retry import DEFAULT_INTERVAL, Retry, RetrySetting

Decision = Literal["retry", "exhausted", "not_retryable", "no_match", "verified"]

DEFAULT_RETRIES = 3
LONGEST_DELAY = 86_400.0
LONGEST_RETRY_AFTER = 3_600.0
_WHEN_TRUE = Retry(codes=("transient",), max_retries=3, interval=5, jitter=0.25)


class Strategy:
    """A `Retry` with its defaults filled in."""

    def __init__(self, key: str, retry: Retry) -> None:
        #: Names the count of its retries.
        self.key = key
        self.written = retry
        self.renews = retry.behavior == "CREATE_NEW_EXECUTION"
        self.interval = DEFAULT_INTERVAL if retry.interval is None else seconds(retry.interval)
        self.shortest = seconds(retry.min_interval or 0)
        self.longest = (
            max(LONGEST_DELAY, self.interval) if retry.max_interval is None else seconds(retry.max_interval)
        )
        self.max_duration = None if retry.max_duration is None else seconds(retry.max_duration)
        self.max_retries = retry.max_retries if retry.max_attempts is None else retry.max_attempts - 1
        if self.max_retries is None and self.max_duration is None:
            self.max_retries = DEFAULT_RETRIES

    def delay(self, number: int, random: Random) -> float:
        """The wait before retry `number`, from 1."""
        retry = self.written
        if retry.type == "constant":
            delay = self.interval
        elif retry.type == "random":
            delay = random.uniform(self.shortest, self.longest)
        else:
            try:
                growth = number if retry.type == "linear" else float(retry.delay_factor or 2) ** (number - 1)
            except OverflowError:
                growth = 1e300
            delay = min(self.interval * growth, self.longest)
        return delay * (1 + random.uniform(0, retry.jitter)) if retry.jitter else delay


class Verdict(NamedTuple):
    decision: Decision
    reason: str
    strategy: Strategy | None = None
    due: float | None = None


class Policy:
    """A task's retry strategies, however they were spelled or inherited."""

    def __init__(self, setting: RetrySetting = None, owner: str = "") -> None:
        written = (
            [_WHEN_TRUE] if setting is True else [setting] if isinstance(setting, Retry) else setting or []
        )
        self.strategies = [Strategy(f"{owner}#{index}", retry) for index, retry in enumerate(written)]
        self._warning_keys = frozenset(each.key for each in self.strategies if each.written.warning_on_retry)
        self._selection = Selection((each.written.codes, each) for each in self.strategies)

    def warns_after(self, spent: Mapping[str, int]) -> bool:
        """Whether a success that took these retries is a WARNING."""
        return not self._warning_keys.isdisjoint(spent)

    def _strategy_for(self, error: Error) -> tuple[str, Strategy] | None:
        selector = self._selection.selector(error.code, error.kind == "transient" and not error.unsure)
        return None if selector is None else (selector, self._selection.by_selector[selector])

    def judge(
        self, error: Error, spent: Mapping[str, int], began: float, now: float, random: Random
    ) -> Verdict:
        """`spent` counts each strategy's retries so far, and `began` is when the first attempt started."""
        match = self._strategy_for(error)
        if error.code == STOPPED:
            return Verdict("not_retryable", "it was stopped on purpose")
        if error.kind == "permanent" and (match is None or match[0] != error.code):
            return Verdict("not_retryable", f"{error.code} is permanent, and no strategy names it")
        if match is None:
            if error.unsure and error.kind == "transient" and "transient" in self._selection.by_selector:
                return Verdict("no_match", "the write may have happened, so 'transient' does not repeat it")
            return Verdict(
                "no_match", f"no strategy matches {error.code}" if self.strategies else "it has no retry"
            )
        selector, strategy = match
        number, limit = spent.get(strategy.key, 0) + 1, strategy.max_retries
        if limit is not None and number > limit:
            return Verdict("exhausted", f"{limit} of {limit} retries for {selector} are spent")
        delay = max(strategy.delay(number, random), min(error.retry_after or 0, LONGEST_RETRY_AFTER))
        if strategy.max_duration is not None and now + delay > began + strategy.max_duration:
            return Verdict("exhausted", f"the next retry for {selector} would come after maxDuration")
        count = f"{number}" if limit is None else f"{number} of {limit}"
        return Verdict("retry", f"retry {count} for {selector}", strategy, now + delay)


NO_RETRY = Policy()

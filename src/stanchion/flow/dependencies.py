"""Dependencies: outside systems that a flow's tasks share, and must not overwhelm."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from stanchion.durations import seconds
from stanchion.flow.fields import Duration, Model, Objection, Positive

_RATE = re.compile(r"([1-9]\d{0,8}) ?/ ?(\d{0,9})(ms|s|m|h|d)", re.ASCII | re.IGNORECASE)
_SHARE = re.compile(r"(100|\d{1,2}(?:\.\d+)?) ?%", re.ASCII)


class Breaker(Model, kw_only=True):
    """Stops the calls to a dependency that keeps failing."""

    failures: Annotated[Positive, "This many transient failures in a row open it."] = 5
    cooldown: Annotated[Duration, "How long it stays open before one call probes."] = 30
    when_open: Annotated[Literal["wait", "fail"], "Tasks wait, or fail with CIRCUIT_OPEN."] = "wait"


class Dependency(Model, kw_only=True):
    """Limits on the calls to one system. Their state is shared by name across the namespace."""

    breaker: Breaker | None = None
    rate_limit: Annotated[str | None, "Calls for each period, evenly spaced: `10/s`, `100/5m`."] = None
    concurrency: Annotated[Positive | None, "Calls under way at once."] = None
    retry_budget: Annotated[str | None, "Failing retries, as a share of other calls: `20%`."] = None

    def objections(self) -> Iterator[Objection]:
        if self.rate_limit is not None and not (self.rate and self.rate[1]):
            yield "rateLimit", f"'{self.rate_limit}' is not a rate such as 10/s, 600/m or 100/5m"
        if self.retry_budget is not None and self.retry_share is None:
            yield "retryBudget", f"'{self.retry_budget}' is not a percentage such as 20%"

    @property
    def rate(self) -> tuple[int, float] | None:
        """So many calls in so many seconds."""
        match = _RATE.fullmatch((self.rate_limit or "").strip())
        return (int(match[1]), int(match[2] or 1) * seconds(f"1{match[3]}")) if match else None

    @property
    def retry_share(self) -> float | None:
        match = _SHARE.fullmatch((self.retry_budget or "").strip())
        return float(match[1]) / 100 if match else None

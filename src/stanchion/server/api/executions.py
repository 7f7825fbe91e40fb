"""Starting executions, and finding them."""

import time
from datetime import UTC, datetime
from typing import Annotated

from litestar import Response, get, post
from litestar.params import HeaderParameter, QueryParameter

from stanchion.core.scope import iso
from stanchion.runtime.queries import AttemptPage, AttemptSearch, Counts
from stanchion.server.access import AnyRequest, TheCaller, TheEngine
from stanchion.server.api.common import (
    TAKES_INPUTS,
    Cursor,
    FlowId,
    InPath,
    Labels,
    Limit,
    TaskId,
    Text,
    Wait,
    execution_response,
    given_inputs,
    label_values,
    require_own_files,
)
from stanchion.server.api.flows import find_flow
from stanchion.server.documents import ExecutionHeading, ExecutionPage
from stanchion.store.search import Search

Moment = Annotated[datetime | None, QueryParameter(description="ISO-8601; UTC if it has no offset.")]


async def start_execution(
    request: AnyRequest,
    engine: TheEngine,
    caller: TheCaller,
    namespace: InPath,
    flow: InPath,
    wait: Wait = False,
    brief: Annotated[bool, QueryParameter(description="With `wait`, answer with only the heading.")] = False,
    labels: Labels = None,
    key: Annotated[str | None, HeaderParameter(name="Idempotency-Key")] = None,
) -> Response[ExecutionHeading]:
    """The body holds the inputs: a JSON object, a form with a part for each FILE, or nothing. An
    `Idempotency-Key` that this flow was started with before gives that execution."""
    caller.require("operator", namespace)
    loaded = find_flow(engine, caller, namespace, flow)
    async with given_inputs(request) as inputs:
        require_own_files(engine, caller, inputs)
        execution = await engine.run(
            loaded, inputs, labels=label_values(labels), key=key or None, by=caller.person, wait=False
        )
    # One that has already ended and left memory is on disk, and need not be read back.
    if wait and (not execution.done or execution.retried_as or execution.id in engine.driver.live):
        execution = await engine.wait(execution.id)
    return execution_response(execution, whole=wait and not brief)


def _seconds(moment: datetime | None) -> float | None:
    return None if moment is None else max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


@get("/executions")
async def list_executions(
    engine: TheEngine,
    caller: TheCaller,
    namespace: Text = None,
    flow_id: FlowId = None,
    states: Annotated[list[str] | None, QueryParameter(name="state", max_items=20)] = None,
    error_code: Annotated[str | None, QueryParameter(name="errorCode")] = None,
    attempt_code: Annotated[str | None, QueryParameter(name="attemptCode")] = None,
    parent_id: Annotated[str | None, QueryParameter(name="parentId")] = None,
    replay_of: Annotated[str | None, QueryParameter(name="replayOf")] = None,
    labels: Labels = None,
    since: Moment = None,
    until: Moment = None,
    oldest_first: Annotated[bool, QueryParameter(name="oldestFirst")] = False,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> ExecutionPage:
    """Newest first. `errorCode` is the code that it ended with, `attemptCode` one that any attempt failed
    with, `parentId` gives an execution's children, and `replayOf` its replays."""
    search = Search(
        namespace=namespace,
        namespaces=caller.namespaces("viewer"),
        flow_id=flow_id,
        states=[state.upper() for state in states or ()],
        error_code=error_code,
        attempt_code=attempt_code,
        parent_id=parent_id,
        replay_of=replay_of,
        labels=label_values(labels),
        since=_seconds(since),
        until=_seconds(until),
        before=None if oldest_first else cursor,
        after=cursor if oldest_first else None,
        limit=limit + 1,
        newest_first=not oldest_first,
    )
    found = engine.executions(search)
    return ExecutionPage(found[:limit], found[limit - 1].id if len(found) > limit else None)


@get("/attempts")
async def list_attempts(
    engine: TheEngine,
    caller: TheCaller,
    namespace: Text = None,
    flow_id: FlowId = None,
    task_id: TaskId = None,
    code: Text = None,
    retrying_after: Annotated[int | None, QueryParameter(name="retryingAfter", ge=0)] = None,
    cursor: Cursor = None,
    limit: Limit = 100,
) -> AttemptPage:
    """Attempts across executions. `retryingAfter` gives the last failure of each task that has failed at
    least that often and is still trying. A page may be short, or empty, and still have a `next`."""
    search = AttemptSearch(
        namespace=namespace,
        namespaces=caller.namespaces("viewer"),
        flow_id=flow_id,
        task_id=task_id,
        code=code,
        retrying_after=retrying_after,
        cursor=cursor,
        limit=limit,
    )
    return engine.attempts(search)


class ExecutionCounts(Counts):
    #: When each period begins.
    starts: list[str]


@get("/counts")
async def count_executions(
    engine: TheEngine,
    caller: TheCaller,
    period: Annotated[int, QueryParameter(ge=60, le=31 * 86_400, description="Seconds.")] = 3600,
    periods: Annotated[int, QueryParameter(ge=1, le=100)] = 24,
) -> ExecutionCounts:
    """`ended` counts executions by their final state for each period, up to the present one. `now` counts
    those that have not ended."""
    since = (time.time() // period - periods + 1) * period
    counts = engine.counts(since, period, periods, caller.namespaces("viewer"))
    return ExecutionCounts(counts.ended, counts.now, [iso(since + n * period) for n in range(periods)])


routes = [
    post("/executions/{namespace:str}/{flow:str}", status_code=200, operation_class=TAKES_INPUTS)(
        start_execution
    ),
    # Where `Front` sends every start, so that a flow may be called `restart` or `logs`.
    post(
        "/flows/{namespace:str}/{flow:str}/executions",
        status_code=200,
        include_in_schema=False,
        opt={"uncompressed": True},  # merely being ready to compress costs a tenth of a start
    )(start_execution),
    list_executions,
    list_attempts,
    count_executions,
]

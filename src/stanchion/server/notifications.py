"""The inbox: waits that a person can answer, held tasks, to-dos, and notifications."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Annotated, Any, Literal

import msgspec
from litestar import get, post
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from stanchion.core.commands import open_waits
from stanchion.core.scope import iso
from stanchion.core.state import PAUSED, RETRYING, RUNNING, Execution, Run
from stanchion.errors import Conflict, Forbidden, NotFound, Refusal
from stanchion.flow.task import Skippable, Task
from stanchion.flow.values import inputs_schema
from stanchion.flow.waits import Approval, Pause, Wait
from stanchion.runtime import operations
from stanchion.runtime.results import Document, ErrorInfo, describe_run
from stanchion.server.access import Caller, TheCaller, TheEngine
from stanchion.server.mail import is_named
from stanchion.store.database import StoreError
from stanchion.store.notices import Notice
from stanchion.store.people import Audit, Role, audit_entry
from stanchion.store.search import Search

_ID = "^[0-9a-f]{1,32}$"
Limit = Annotated[int, QueryParameter(ge=1, le=500)]
Cursor = Annotated[str | None, QueryParameter(pattern=_ID, description="The `next` of the page before.")]
_NOTICES_IN_GROUP = 20
_TAGS = ["inbox"]


class OpenWait(Document):
    """Answered through the execution's `approve` and `reject`, or for the other kinds `resume`."""

    kind: Literal["approval", "form", "pause"]
    execution_id: str
    namespace: str
    flow_id: str
    task_id: str
    #: Those of the loops around it, outermost first.
    values: list[str]
    indexes: list[int]
    since: str
    until: str | None
    message: str | None
    approvers: list[str]
    #: A JSON Schema of the inputs to give.
    schema: dict[str, Any] | None


class OpenWaits(Document):
    items: list[OpenWait]
    next: str | None


class HeldTask(Document):
    """Answered through the execution's `retry`, `skip` or `fail`."""

    execution_id: str
    namespace: str
    flow_id: str
    task_id: str
    values: list[str]
    indexes: list[int]
    since: str
    error: ErrorInfo | None
    #: It is a write that got no answer, so a retry may repeat it.
    may_have_happened: bool
    skippable: bool
    #: A JSON Schema of the output that a skip must give.
    schema: dict[str, Any] | None


class HeldTasks(Document):
    items: list[HeldTask]
    next: str | None


class Todo(Document):
    id: str
    execution_id: str
    namespace: str
    flow_id: str
    task_id: str
    title: str
    assignee: str | None
    created_at: str
    #: It is assigned to the caller.
    mine: bool
    may_complete: bool


class Todos(Document):
    items: list[Todo]
    next: str | None


class Notification(Document):
    id: str
    #: shield, approval, todo, hold, or undo: one that failed.
    kind: str
    task_id: str
    text: str
    at: str
    read: bool


class NotificationGroup(Document):
    execution_id: str
    namespace: str
    flow_id: str
    total: int
    unread: int
    #: The newest, newest first.
    notifications: list[Notification]


class NotificationGroups(Document):
    items: list[NotificationGroup]
    next: str | None
    #: How many executions have unread notifications, on all pages.
    unread: int


class MarkRead(Document, forbid_unknown_fields=True):
    #: By default, every execution's.
    execution_id: Annotated[str, msgspec.Meta(pattern=_ID)] | None = None
    #: The newest notification that was seen, so that one that arrived since stays unread.
    through: Annotated[str, msgspec.Meta(pattern=_ID)] | None = None


def _is_answerable(task: Task) -> bool:
    return isinstance(task, Approval | Pause) or (isinstance(task, Wait) and bool(task.form))


def _open_wait(execution: Execution, run: Run) -> OpenWait:
    task, flow, mask = run.node.task, execution.plan.flow, execution.secrets.mask
    assert run.wait
    form = task.on_resume if isinstance(task, Pause) else task.form if isinstance(task, Wait) else ()
    return OpenWait(
        "approval" if isinstance(task, Approval) else "form" if form else "pause",
        execution.id,
        flow.namespace,
        flow.id,
        run.node.id,
        mask(run.frame.values()),
        run.frame.indexes(),
        iso(run.started_at),
        None if run.wait.until is None else iso(run.wait.until),
        mask(run.wait.message or task.description),
        mask(run.wait.approvers),
        inputs_schema(form) if form else None,
    )


def _waits_for(caller: Caller, execution: Execution) -> list[OpenWait]:
    is_operator = caller.may("operator", execution.plan.flow.namespace)
    return [
        _open_wait(execution, run)
        for run in (open_waits(execution) if execution.leaves[PAUSED] else ())
        if _is_answerable(run.node.task)
        and run.wait
        and (is_named(caller.person, run.wait.approvers) if run.wait.approvers else is_operator)
    ]


def _waiting_on(caller: Caller, role: Role, after: str | None) -> Search:
    """One branch of an execution may wait while another works."""
    return Search(namespaces=caller.namespaces(role), states=(PAUSED, RUNNING, RETRYING), after=after)


@contextmanager
def _unless_damaged() -> Iterator[None]:
    """One damaged execution must not hide the others."""
    try:
        yield
    except StoreError:
        raise
    except Refusal:
        pass


@get("/api/v1/inbox/waits", tags=_TAGS)
async def list_open_waits(
    engine: TheEngine, caller: TheCaller, after: Cursor = None, limit: Limit = 100
) -> OpenWaits:
    """The approvals, forms and pauses that the caller may answer, oldest first. A page holds whole executions."""
    driver = engine.driver

    @cache
    def has_waits(namespace: str, flow_id: str, revision: int) -> bool:
        if not revision:  # a task that was tried alone
            return True
        plan = driver.catalog.plan(driver.catalog.find(namespace, flow_id, revision)[0])
        return any(_is_answerable(node.task) for node in plan.nodes.values())

    items: list[OpenWait] = []
    for identity, status in engine.store.executions.search(_waiting_on(caller, "viewer", after)):
        with _unless_damaged():
            if has_waits(identity.namespace, identity.flow_id, status.revision):
                items += _waits_for(caller, operations.read(driver, identity.id))
                await asyncio.sleep(0)
        if len(items) >= limit:
            return OpenWaits(items, identity.id)
    return OpenWaits(items, None)


def _held_task(execution: Execution, run: Run) -> HeldTask:
    flow, shown, skippable = execution.plan.flow, describe_run(execution, run), run.node.task.skippable
    return HeldTask(
        execution.id,
        flow.namespace,
        flow.id,
        shown.task_id,
        shown.values,
        shown.indexes,
        iso(execution.held[run]),
        shown.error,
        shown.may_have_happened,
        bool(skippable),
        skippable.output_schema if isinstance(skippable, Skippable) else None,
    )


@get("/api/v1/inbox/holds", tags=_TAGS)
async def list_held_tasks(
    engine: TheEngine, caller: TheCaller, after: Cursor = None, limit: Limit = 100
) -> HeldTasks:
    """The failed tasks that wait for the caller to decide, oldest first. A page holds whole executions."""
    items: list[HeldTask] = []
    for identity, status in engine.store.executions.search(_waiting_on(caller, "operator", after)):
        if status.cause:
            with _unless_damaged():
                execution = operations.read(engine.driver, identity.id)
                items += [_held_task(execution, run) for run in execution.held]
                await asyncio.sleep(0)
        if len(items) >= limit:
            return HeldTasks(items, identity.id)
    return HeldTasks(items, None)


def _todo(notice: Notice, caller: Caller) -> Todo:
    mine = is_named(caller.person, [notice.recipients])
    return Todo(
        notice.id,
        notice.execution,
        notice.namespace,
        notice.flow_id,
        notice.task,
        notice.text,
        notice.recipients or None,
        iso(notice.created_at),
        mine,
        mine or caller.may("operator", notice.namespace),
    )


@get("/api/v1/inbox/todos", tags=_TAGS)
async def list_todos(engine: TheEngine, caller: TheCaller, after: Cursor = None, limit: Limit = 100) -> Todos:
    """The open to-dos of the flows that the caller may see, oldest first."""
    notices = engine.store.notices.open_todos(caller.namespaces("viewer"), after or "", limit)
    return Todos([_todo(each, caller) for each in notices], notices[-1].id if len(notices) == limit else None)


@post("/api/v1/inbox/todos/{todo_id:str}/complete", status_code=204, tags=_TAGS)
async def complete_todo(engine: TheEngine, caller: TheCaller, todo_id: FromPath[str]) -> None:
    """For the assignee, or an operator."""
    driver, notices, name = engine.driver, engine.store.notices, caller.person.name
    notice = notices.get(todo_id) if todo_id.isalnum() else None
    if notice is None or notice.kind != "todo" or not caller.may("viewer", notice.namespace):
        raise NotFound(f"there is no to-do '{todo_id}'")
    if not _todo(notice, caller).may_complete:
        raise Forbidden("only its assignee or an operator can complete a to-do")
    entry = audit_entry(name, "todo.complete", notice.execution, notice.namespace, notice.text)

    def complete() -> None:
        if not driver.batch.write_now(partial(notices.complete, todo_id, name)):
            raise Conflict("this to-do is already complete")
        driver.batch.writes.append(partial(Audit(engine.store.database).add, [entry]))

    await driver.transact(complete)


@get("/api/v1/inbox/notifications", tags=_TAGS)
async def list_notifications(
    engine: TheEngine,
    caller: TheCaller,
    before: Cursor = None,
    unread: FromQuery[bool] = False,
    limit: Limit = 50,
) -> NotificationGroups:
    """Grouped by execution, newest first."""
    notices, reader = engine.store.notices, (caller.person.name, caller.namespaces("viewer"))
    groups = notices.groups(*reader, before=before, unread=unread, limit=limit)
    items = []
    for group in groups:
        latest = notices.latest_of(group.execution, _NOTICES_IN_GROUP)
        shown = [
            Notification(
                each.id, each.kind, each.task, each.text, iso(each.created_at), index >= group.unread
            )
            for index, each in enumerate(latest)
        ]
        items += [
            NotificationGroup(group.execution, each.namespace, each.flow_id, group.total, group.unread, shown)
            for each in latest[:1]
        ]
    following = groups[-1].latest if len(groups) == limit else None
    return NotificationGroups(items, following, notices.unread_groups(*reader))


@post("/api/v1/inbox/notifications/read", status_code=204, tags=_TAGS)
async def mark_notifications_read(engine: TheEngine, caller: TheCaller, data: JSONBody[MarkRead]) -> None:
    """For the caller alone."""
    driver, reader = engine.driver, (caller.person.name, caller.namespaces("viewer"))
    write = partial(engine.store.notices.mark_read, *reader, data.execution_id, data.through)
    await driver.transact(lambda: driver.batch.write_now(write))


routes = [
    list_open_waits,
    list_held_tasks,
    list_todos,
    complete_todo,
    list_notifications,
    mark_notifications_read,
]

"""What the real store knows that a rehearsal can use. It is only ever read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from stanchion.core import facts
from stanchion.core.state import SUCCESS, WARNING
from stanchion.errors import Refusal
from stanchion.flow.loader import LoadedFlow
from stanchion.runtime.catalog import Catalog
from stanchion.runtime.clock import Clock
from stanchion.runtime.results import describe_run
from stanchion.settings import Settings
from stanchion.store import Store, connect
from stanchion.store.schema import FORMAT_VERSION, stored_version
from stanchion.store.search import Search
from stanchion.store.sqlite import FILE_NAME

_EXECUTIONS_READ = 10


class Archive:
    def __init__(self, store: Store, settings: Settings, may_read: Callable[[str], bool]) -> None:
        self._store, self._may_read = store, may_read
        self._catalog = Catalog(store.flows, settings, Clock())

    def flow(self, namespace: str, flow_id: str) -> LoadedFlow | None:
        with suppress(Refusal):
            return self._catalog.find(namespace, flow_id)[1] if self._may_read(namespace) else None
        return None

    def listeners(self) -> list[LoadedFlow]:
        return [flow for _, flow in self._catalog.listeners() if self._may_read(flow.namespace)]

    def outputs(self, flow: LoadedFlow) -> dict[str, dict[str, Any]]:
        """By task id, what each last gave in the flow's newest executions, with secrets masked."""
        search = Search(namespace=flow.namespace, flow_id=flow.id, newest_first=True, limit=_EXECUTIONS_READ)
        found: dict[str, dict[str, Any]] = {}
        for summary in self._store.executions.search(search):
            with suppress(Refusal):  # its key or its flow's package may be elsewhere
                _, stored = self._store.journal.read(summary.identity.id)
                execution = facts.rebuild(summary.identity.id, stored, self._catalog.plan)
                for run in reversed(execution.runs):
                    if run.node.action and run.outcome in (SUCCESS, WARNING) and run.node.id not in found:
                        found[run.node.id] = dict(describe_run(execution, run).outputs)
                if execution.state == SUCCESS and execution.origin.trial is None:
                    break
        return found


@contextmanager
def open_archive(
    settings: Settings, may_read: Callable[[str], bool] = lambda namespace: True
) -> Iterator[Archive | None]:
    """None if there is no store, or if opening it would migrate it."""
    if not settings.database_url and not (settings.data_folder / FILE_NAME).exists():
        yield None
        return
    database = connect(settings)
    try:
        is_current = stored_version(database) == FORMAT_VERSION
        yield Archive(Store(settings, database), settings, may_read) if is_current else None
    finally:
        database.close()

"""A durable workflow engine, built around what happens when a step fails."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stanchion.errors import Conflict, Failure, Forbidden, NotFound, Refusal

if TYPE_CHECKING:
    from stanchion.flow.attempt import Attempt
    from stanchion.flow.definition import Flow
    from stanchion.flow.inputs import Input, Output
    from stanchion.flow.loader import LoadedFlow
    from stanchion.flow.problems import FlowError
    from stanchion.flow.retry import Retry
    from stanchion.flow.task import Action, Link
    from stanchion.loading import load, load_all, loads
    from stanchion.runtime.engine import Engine, run
    from stanchion.runtime.results import Execution
    from stanchion.settings import Settings
    from stanchion.store.search import Search
    from stanchion.workers.context import context

# Imported on first use: worker processes and quick commands need almost none of it.
_MODULES = {
    "flow.attempt": ("Attempt",),
    "flow.definition": ("Flow",),
    "flow.inputs": ("Input", "Output"),
    "flow.loader": ("LoadedFlow",),
    "flow.problems": ("FlowError",),
    "flow.retry": ("Retry",),
    "flow.task": ("Action", "Link"),
    "loading": ("load", "load_all", "loads"),
    "runtime.engine": ("Engine", "run"),
    "runtime.results": ("Execution",),
    "settings": ("Settings",),
    "store.search": ("Search",),
    "workers.context": ("context",),
}

__all__ = [
    "Action", "Attempt", "Conflict", "Engine", "Execution", "Failure", "Flow", "FlowError", "Forbidden", "Input",
    "Link", "LoadedFlow", "NotFound", "Output", "Refusal", "Retry", "Search", "Settings", "context", "load",
    "load_all", "loads", "run",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"stanchion.{module}"), name)
            return value
    raise AttributeError(f"module 'stanchion' has no attribute {name!r}")

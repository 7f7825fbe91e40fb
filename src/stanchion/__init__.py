"""A durable workflow engine, built around what happens when a step fails."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stanchion.errors import Failure, Refusal

if TYPE_CHECKING:
    from stanchion.workers.context import context

# Imported on first use: worker processes and quick commands need almost none of it.
_HOMES = {"context": "stanchion.workers.context"}

__all__ = ["Failure", "Refusal", "context"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'stanchion' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value

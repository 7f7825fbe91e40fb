"""The real runtime on a virtual clock, with scripted actions: explain, test and drill."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stanchion.rehearsal.blocking import drill, rehearse

__all__ = ["drill", "rehearse"]


def __getattr__(name: str) -> Any:
    # Imported on first use, as every run of pytest loads this package for its fixture.
    if name in __all__:
        return getattr(import_module("stanchion.rehearsal.blocking"), name)
    raise AttributeError(f"module 'stanchion.rehearsal' has no attribute {name!r}")

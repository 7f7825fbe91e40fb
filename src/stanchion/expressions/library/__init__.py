"""The filters, functions and tests. Each module registers its own."""

from stanchion.expressions.library import (
    calendars,
    collections,
    dates,
    encodings,
    functions,
    numbers,
    patterns,
    text,
)
from stanchion.expressions.library.registry import LIBRARY

__all__ = [
    "LIBRARY",
    "calendars",
    "collections",
    "dates",
    "encodings",
    "functions",
    "numbers",
    "patterns",
    "text",
]

"""QuickJS, from its extension module: the `quickjs` package adds 20 ms of imports for a part we don't use."""

from _quickjs import Context, JSException  # type: ignore[import-not-found]

__all__ = ["Context", "JSException"]

"""The `stanchion` command."""

from stanchion.cli.app import main

__all__ = ["main"]

"""Chromium, for the console's tests, benchmark and screenshots."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from stanchion.server import pages

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium must be on the PATH"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_QUIET) as browser,
    ):
        yield browser


def bundle() -> Path:
    """The committed build, unless CONSOLE_BUNDLE names another."""
    return Path(os.environ.get("CONSOLE_BUNDLE", pages.FOLDER))

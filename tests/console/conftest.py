"""`page` is an admin's, at the home page of `server`; `sign_in(role)` gives another user's.

A test fails if one of its pages throws, breaks the content security policy, or asks another site for anything.
"""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from stanchion.server import pages

from support.browser import bundle, chromium
from support.server import Server

AXE = Path(__file__).parents[2] / "console/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=15_000)


# Playwright's blocking API keeps a loop running in this thread, so it has to end before any async test begins.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(pages, "FOLDER", bundle())
    with Server() as server:
        yield server


@pytest.fixture
def visit(browser, server):
    """Gives a page that nobody has signed in to. The keywords are those of a browser context."""
    contexts, faults = [], []

    def visit(**options):
        defaults = {"viewport": {"width": 1440, "height": 900}, "locale": "en-GB", "reduced_motion": "reduce"}
        contexts.append(browser.new_context(base_url=server.url, **defaults | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def sign_in(server, visit):
    """The user is named after the role."""

    def sign_in(role, namespace="", **options):
        if role not in [user["name"] for user in server.api.get("/users").json()]:
            server.add_user(role, role, namespace)
        page = visit(**options)
        page.goto(server.link(role))
        expect(page.get_by_role("heading", name="Home")).to_be_visible()
        return page

    return sign_in


@pytest.fixture
def page(sign_in):
    return sign_in("admin")


@pytest.fixture
def check_accessibility():
    """Fails on whatever axe calls serious or critical in the page as it is now."""

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
        assert not [
            (each["id"], node["html"], node["failureSummary"])
            for each in found
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"]
        ], page.url

    return check

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from stanchion.demo.workspace import demo_workspace
from stanchion.server import pages
from stanchion.settings import Settings

from support.browser import bundle
from support.cli import Cli
from support.server import Server, ok


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(pages, "FOLDER", bundle())
    with ExitStack() as stack, ThreadPoolExecutor() as elsewhere:  # Playwright has this thread's loop
        settings = elsewhere.submit(stack.enter_context, demo_workspace(Settings.from_environment())).result()
        yield stack.enter_context(Server(home=settings.home))


def test_the_demo_has_trouble_of_each_kind_and_axe_finds_nothing_serious(server, page, check_accessibility):
    executions = ok(server.api.get("/executions"))["items"]
    by_state = {each["state"]: each["id"] for each in executions}
    by_code = {each["error"]["code"]: each["id"] for each in executions if each["state"] == "FAILED"}
    assert by_state.keys() == {"SUCCESS", "WARNING", "FAILED", "PAUSED", "RETRYING"}
    assert by_code.keys() == {
        "ACQUIRER_DOWN",
        "CONNECTION_UNAVAILABLE",
        "HTTP_503",
        "OUT_OF_STOCK",
        "TIMEOUT",
    }

    failed = f"/executions/{by_code['ACQUIRER_DOWN']}"
    # Each with something that is there only once the page has its data.
    sights = {
        "/": "ledger is closed",
        "/flows": "fulfil_order",
        "/activity": "OUT_OF_STOCK",
        "/activity?view=attempts": "STOCK_LOCKED",
        failed: "3 retries",
        f"{failed}?tab=logs": "A stock count is under way",
        f"{failed}?tab=topology": "Not run",
        f"{failed}?tab=history": "No text was sent",
        f"/executions/{by_state['PAUSED']}": "contract is waiting",
        "/incidents": "OUT_OF_STOCK",
        "/dependencies": "Probe due",
        "/inbox?tab=held": "daily limit",
        "/inbox": "Refund €240.50",
        "/inbox?tab=notifications": "no longer in use",
        "/settings/connections": "Failing",
    }
    for number, (path, sight) in enumerate(sights.items()):
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(sight)
        for scheme in ("light", "dark") if number % 2 == 0 else ("light",):
            page.emulate_media(color_scheme=scheme)
            check_accessibility(page)


def test_demo_serve_prints_a_link_and_leaves_no_data(tmp_path):
    with Cli(tmp_path) as cli:
        process = cli.start("demo", "--serve", "--port", "0", env={"TMPDIR": str(tmp_path)})
        link = next(line for line in process.stdout if "/sign-in#" in line).split()[-1]
        url, _, token = link.partition("/sign-in#")
        with httpx.Client(
            base_url=f"{url}/api/v1", headers={"X-Requested-With": "test"}, trust_env=False
        ) as api:
            ok(api.post("/sign-in/link", json={"token": token}))
            assert (
                ok(api.post("/executions/shop/fulfil_order?wait=true", json={"order": 1}))["state"]
                == "SUCCESS"
            )
        process.terminate()
        assert process.wait(30) == 0
    assert not list(tmp_path.glob("stanchion-demo-*"))
    assert not (tmp_path / "home").exists()

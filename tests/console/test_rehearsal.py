"""The editor's rehearsals, and its forms for outages."""

import pytest
import yaml
from playwright.sync_api import expect

from support.server import ok

ORDER = """\
id: order
tasks:
  - id: reserve
    type: Http
    method: POST
    uri: SERVICE/reserve
    undo: [{id: release, type: Log, message: Released}]
  - id: charge
    type: Http
    uri: SERVICE/charge
    retry: {codes: [HTTP_503], interval: 1h, maxRetries: 2}
  - {id: ship, type: Log, message: Shipped}
errors:
  - {id: note, type: Log, message: Failed}
"""


@pytest.fixture
def card(server, page, service):
    server.save(ORDER.replace("SERVICE", service.url))
    page.goto("/flows/default/order")
    return lambda id: page.locator(f'[data-task="{id}"]')


def save(page, server, revision=2):
    page.keyboard.press("Control+s")
    expect(page.get_by_text(f"Revision {revision}", exact=True)).to_be_visible()
    return yaml.safe_load(ok(server.api.get("/flows/default/order"))["source"])


def test_what_if_shows_the_path_and_follows_edits(server, page, card, service, check_accessibility):
    card("charge").click()
    page.get_by_role("tab", name="Test & Debug").click()
    page.get_by_label("With the code").fill("HTTP_503")
    page.get_by_role("button", name="Rehearse", exact=True).click()
    rehearsal = page.get_by_role("region", name="Rehearsal")
    expect(rehearsal.get_by_role("status").first).to_have_text("Failedafter 2 h")
    expect(rehearsal.get_by_role("listitem").filter(has_text="attempt 2 fails")).to_contain_text("1 hcharge")
    for task, mark in {"reserve": "Undone", "charge": "Failed", "ship": "Not run", "note": "Success"}.items():
        expect(card(task)).to_contain_text(mark)
    check_accessibility(page)

    page.get_by_label("Times", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(rehearsal.get_by_role("status").first).to_have_text("Successafter 1 h")
    expect(card("note")).to_contain_text("Not run")

    page.get_by_label("With the code").fill("HTTP_400")
    page.keyboard.press("Enter")
    expect(card("charge")).to_contain_text("Failed")
    page.get_by_role("tab", name="Error handling").click()
    page.get_by_label("Hold", exact=True).select_option("true")
    expect(rehearsal).to_contain_text("is held until an operator")

    page.get_by_role("button", name="End the rehearsal").click()
    expect(card("ship")).not_to_contain_text("Not run")
    assert not service.calls("/reserve")
    assert not ok(server.api.get("/executions"))["items"]


def test_a_drills_findings_appear_on_their_tasks_and_can_be_accepted(server, page, card, check_accessibility):
    page.get_by_role("button", name="Drill").click()
    expect(card("charge")).to_contain_text("Nobody is told")
    expect(card("reserve")).to_contain_text("Nobody is told +1")
    card("charge").click()
    drawer = page.get_by_role("complementary", name="Details")
    expect(drawer).to_contain_text("Its failure ends the execution, and nobody is told")
    check_accessibility(page)

    drawer.get_by_role("button", name="Show the path").click()
    expect(card("charge")).to_contain_text("Failed")
    page.get_by_role("button", name="End the rehearsal").click()

    drawer.get_by_role("button", name="Accept").click()
    page.keyboard.type("The caller sees it\n")
    expect(drawer).to_contain_text("Accepted: The caller sees it")
    expect(card("charge")).not_to_contain_text("Nobody is told")
    assert save(page, server)["tasks"][1]["accepted"] == {"untold": "The caller sees it"}


def test_a_dependency_and_a_hold_are_set_from_the_forms(server, page, card, check_accessibility):
    card("charge").click()
    page.get_by_role("tab", name="Error handling").click()
    page.get_by_label("New dependency").fill("bank")
    page.keyboard.press("Enter")
    expect(page.get_by_label("It calls")).to_have_value("bank")

    page.locator("[data-task]").first.click()
    page.get_by_label("Hold", exact=True).check()
    page.get_by_label("Failures", exact=True).fill("3")
    page.get_by_label("Rate limit").fill("10/s")
    flow = save(page, server)
    assert flow["dependencies"] == {"bank": {"breaker": {"failures": 3}, "rateLimit": "10/s"}}
    assert (flow["hold"], flow["tasks"][1]["dependency"]) == (True, "bank")
    check_accessibility(page)

    page.get_by_role("button", name="Remove the dependency bank").click()
    flow = save(page, server, 3)
    assert "dependencies" not in flow
    assert "dependency" not in flow["tasks"][1]

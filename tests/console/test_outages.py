import re

from playwright.sync_api import expect

from support.server import ok

BILLING = """
id: billing
inputs: [{id: order, type: INT}]
tasks:
  - id: charge
    type: Fail
    errorCode: BANK_DOWN
    errorMessage: "No answer for order {{ inputs.order }}"
    skippable: {outputSchema: {type: object, required: [receipt], properties: {receipt: {type: string}}}}
"""


def test_an_incident_is_previewed_and_skipped_whole(server, page, check_accessibility):
    executions = [server.run(BILLING, {"order": order}) for order in (1, 2, 3)]
    page.get_by_role("link", name="Incidents").click()
    row = page.get_by_role("row").filter(has_text="BANK_DOWN")
    expect(row.get_by_role("cell").first).to_have_text("3")
    dialog = page.get_by_role("dialog")
    row.get_by_role("button", name="Restart all").click()
    expect(dialog).to_contain_text("Runs againcharge")
    check_accessibility(page)
    page.keyboard.press("Escape")

    row.get_by_role("button", name="Skip all").click()
    dialog.get_by_label("receipt").fill("by hand")
    dialog.get_by_role("button", name="Skip 3").click()
    expect(page.get_by_text("3 of 3, done")).to_be_visible()
    expect(page.get_by_text("No incidents")).to_be_visible()
    for execution in executions:
        (charge,) = ok(server.api.get(f"/executions/{execution['id']}?wait=true"))["taskRuns"]
        assert (charge["state"], charge["outputs"]) == ("SKIPPED", {"receipt": "by hand"})


def test_a_held_failure_is_retried_and_then_let_go(server, page):
    server.run("id: billing\ntasks: [{id: charge, type: Fail, errorCode: BANK_DOWN, hold: true}]")
    page.goto("/inbox?tab=held")
    page.get_by_role("link", name="Decide").click()
    summary, dialog = page.get_by_role("region", name="What happened"), page.get_by_role("dialog")
    expect(summary).to_contain_text("charge failed, and is held")
    summary.get_by_role("button", name="Retry").click()
    dialog.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("treeitem")).to_contain_text("1 retry")
    summary.get_by_role("button", name="Let it fail").click()
    dialog.get_by_role("button", name="Let it fail").click()
    expect(summary).to_contain_text("charge failed after 2 attempts")


def test_a_breaker_is_tripped_and_reset(server, page, service):
    server.save(f"""
id: billing
dependencies: {{bank: {{}}}}
tasks: [{{id: charge, type: Http, uri: "{service.url}", dependency: bank}}]
""")
    page.goto("/incidents?view=dependencies")
    row = page.get_by_role("row").filter(has_text="bank")
    for verb, state in (("Trip", "Stopped by admin"), ("Reset", re.compile("Closed|Recovering"))):
        row.get_by_role("button", name=verb).click()
        page.get_by_role("dialog").get_by_role("button", name=verb).click()
        expect(row).to_contain_text(state)

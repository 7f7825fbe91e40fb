from playwright.sync_api import expect

from support.server import ok
from support.service import Reply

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
    page.get_by_role("link", name="Incidents", exact=True).click()
    row = page.get_by_role("row").filter(has_text="BANK_DOWN")
    expect(row.get_by_role("cell").first).to_have_text("3")
    dialog = page.get_by_role("dialog")
    row.get_by_role("button", name="Restart all").click()
    expect(dialog).to_contain_text("Runs againcharge")
    check_accessibility(page)
    page.keyboard.press("Escape")

    row.get_by_role("button", name="Skip all").click()
    dialog.get_by_label("receipt").fill("by hand")
    dialog.get_by_role("button", name="Preview").click()
    dialog.get_by_role("button", name="Skip 3").click()
    expect(page.get_by_text("3 of 3, done")).to_be_visible()
    expect(page.get_by_text("No incidents")).to_be_visible()
    for execution in executions:
        (charge,) = ok(server.api.get(f"/executions/{execution['id']}?wait=true"))["taskRuns"]
        assert (charge["state"], charge["outputs"]) == ("SKIPPED", {"receipt": "by hand"})


def test_a_restart_leaves_out_unknown_outcomes_and_can_be_stopped(server, page, service, check_accessibility):
    service.script("/", Reply(drop=True))
    flow = f"id: billing\ntasks: [{{id: charge, type: Http, method: POST, uri: '{service.url}/'}}]"
    for _ in range(3):
        server.run(flow)
    service.script("/", Reply())
    page.goto("/incidents")
    page.get_by_role("button", name="Restart all").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("In 3 executions, charge got no answer")
    expect(dialog.get_by_role("button", name="Restart 0")).to_be_disabled()
    check_accessibility(page)

    dialog.get_by_label("Restart those too").check()
    dialog.get_by_label("Executions a second").fill("0.01")
    dialog.get_by_role("button", name="Restart 3").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("1 of 3, stopped")).to_be_visible()
    expect(page.get_by_role("cell").first).to_have_text("2")
    service.wait_for("/", 4)
    assert len(service.calls("/")) == 4


def test_a_held_failure_is_retried_and_let_go_and_its_undos_are_told(server, sign_in, check_accessibility):
    execution = server.run("""
id: trip
tasks:
  - {id: hotel, type: Log, message: Booked, undo: [{id: cancel_hotel, type: Log, message: Cancelled}]}
  - {id: car, type: Log, message: Booked, undo: [{id: cancel_car, type: Fail, errorMessage: Too late}]}
  - {id: flight, type: Fail, errorCode: SOLD_OUT, hold: true, skippable: true}
""")
    viewer, page = sign_in("viewer"), sign_in("operator")
    viewer.goto(f"/executions/{execution['id']}")
    seen = viewer.get_by_role("region", name="What happened")
    expect(seen).to_contain_text("flight failed, and is held")
    expect(seen.get_by_role("button")).to_have_text(["flight"])

    page.goto("/inbox?tab=held")
    held, dialog = page.get_by_role("listitem").filter(has_text="SOLD_OUT"), page.get_by_role("dialog")
    expect(held.get_by_role("button")).to_have_text(["Retry", "Skip node", "Let it fail"])
    check_accessibility(page)
    held.get_by_role("button", name="Retry").click()
    dialog.get_by_role("button", name="Retry").click()
    expect(dialog).to_be_hidden()
    held.get_by_role("link").click()
    expect(page.get_by_role("treeitem").last).to_contain_text("1 retry")
    summary = page.get_by_role("region", name="What happened")
    summary.get_by_role("button", name="Let it fail").click()
    dialog.get_by_role("button", name="Let it fail").click()
    for words in ("flight failed after 2 attempts", "The undo of car failed", "Too late", "by undo: hotel"):
        expect(summary).to_contain_text(words)
    check_accessibility(page)

    page.goto("/inbox?tab=notifications")
    expect(page.get_by_role("main")).to_contain_text("flight failed, and was held")
    expect(page.get_by_role("main")).to_contain_text("The undo of 'car' failed")


def test_an_attempt_says_what_its_check_found(server, page, service):
    service.script("/", Reply(drop=True))
    execution = server.run(f"""
id: billing
tasks:
  - id: charge
    type: Http
    method: POST
    uri: {service.url}/
    verify: {{task: {{id: look, type: Log, message: Looking}}, happened: "{{{{ true }}}}"}}
""")
    page.goto(f"/executions/{execution['id']}")
    page.get_by_role("treeitem").filter(has_text="Verified").click()
    expect(page.get_by_role("complementary")).to_contain_text("The check shows that it took effect")


def test_a_tripped_breaker_shows_at_home_until_it_is_reset(server, page, service, check_accessibility):
    server.save(f"""
id: billing
dependencies: {{bank: {{breaker: {{}}, rateLimit: 10/s}}}}
tasks: [{{id: charge, type: Http, uri: "{service.url}", dependency: bank}}]
""")
    row, open_now = page.get_by_role("row").filter(has_text="bank"), page.get_by_label("Open now")

    def change(verb):
        row.get_by_role("button", name=verb).click()
        page.get_by_role("dialog").get_by_role("button", name=verb).click()

    page.get_by_role("link", name="Dependencies").click()
    change("Trip")
    expect(row).to_contain_text("Stopped by admin")
    expect(row).to_contain_text("Opens after 5, for 30 s · 10/s")
    check_accessibility(page)
    page.get_by_role("link", name="Home").click()
    open_now.get_by_role("link", name="bank").click()
    change("Reset")
    expect(row.get_by_role("button", name="Trip")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_text("Failures over time")).to_be_visible()
    expect(open_now).to_be_hidden()

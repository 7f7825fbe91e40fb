import re

from playwright.sync_api import expect

from support.server import PASSWORD, ok

PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True}
FAILS = "id: broken\ntasks: [{id: check, type: Fail, errorCode: BAD_ROW}]"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_link_signs_in_once_and_a_password_leads_to_the_page_asked_for(server, visit):
    page, link = visit(), server.link("admin")
    page.goto(link)
    page.get_by_role("link", name="Set a password").click()
    button(page, "Set a password").click()
    page.get_by_label("New password").fill(PASSWORD)
    button(page, "Save").click()
    expect(button(page, "Change your password")).to_be_visible()
    button(page, "Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()

    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    page.goto("/inbox")
    page.get_by_label("Name or e-mail").fill("admin")
    page.get_by_label("Password").fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()


def test_the_run_form_sends_typed_inputs_and_files(server, page):
    server.save("""
id: intake
inputs:
  - {id: count, type: INT, defaults: 3, max: 5}
  - {id: urgent, type: BOOLEAN}
  - {id: extra, type: JSON}
  - {id: sheet, type: FILE, allowedFileExtensions: [.csv]}
tasks:
  - {id: say, type: Log, message: "{{ inputs.count + inputs.extra.n }} {{ inputs.urgent }} {{ read(inputs.sheet) }}"}
""")
    page.goto("/flows")
    button(page, "Run intake").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("count")).to_have_value("3")
    dialog.get_by_label("count").fill("9")
    dialog.get_by_label("urgent").select_option(label="No")
    dialog.get_by_label("extra").fill('{"n": 10}')
    dialog.get_by_label("sheet").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"x"})
    button(dialog, "Run").click()
    expect(dialog).to_contain_text("greater than 5")
    dialog.get_by_label("count").fill("4")
    button(dialog, "Run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("ends with .csv")
    dialog.get_by_label("sheet").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": "é,1".encode()}
    )
    button(dialog, "Run").click()
    page.get_by_role("tab", name="Logs").click()
    expect(page.get_by_role("region", name="Log lines")).to_contain_text("14 false é,1")


def test_activity_is_live_keeps_its_filters_and_acts_in_bulk(server, page):
    page.goto("/activity")
    expect(page.get_by_text("No executions yet")).to_be_visible()
    server.run(FAILS)
    waiting = server.run("id: waiting\ntasks: [{id: hold, type: Pause}]")
    rows = page.locator(".table-row")
    expect(rows).to_have_text([re.compile("Paused"), re.compile("Failed.*BAD_ROW")])

    page.get_by_label("Select all").check()
    button(page, "Kill").click()
    button(page.get_by_role("dialog"), "Kill").click()
    expect(page.get_by_role("dialog")).to_contain_text("Killed 1 execution, and left 1")
    page.keyboard.press("Escape")
    expect(rows.first).to_contain_text("Killed")

    page.get_by_label("State").select_option("Killed")
    expect(page).to_have_url(re.compile("state=KILLED"))
    page.reload()
    expect(rows).to_have_count(1)
    page.get_by_label("Select all").check()
    button(page, "Restart").click()
    button(page.get_by_role("dialog"), "Restart").click()
    expect(page.get_by_text("No executions match")).to_be_visible()
    assert ok(server.api.get(f"/executions/{waiting['id']}?wait=true"))["state"] == "PAUSED"

    page.get_by_role("tab", name="Attempts").click()
    page.get_by_label("Error code").fill("BAD_ROW")
    expect(page).to_have_url(re.compile("code=BAD_ROW"))
    rows.get_by_text("check").click()
    expect(page.get_by_role("complementary")).to_contain_text("Attempt 1")


def test_the_inbox_is_answered_on_a_phone(server, sign_in):
    execution = server.run("""
id: refund
tasks:
  - {id: sign_off, type: Approval, message: "Refund 240 euros?"}
  - {id: details, type: Wait, form: [{id: account, type: STRING}]}
  - {id: pay, type: CreateTask, title: "Pay {{ outputs.details.data.account }}: {{ outputs.sign_off.comment }}"}
""")
    page = sign_in("operator", **PHONE)
    dialog = page.get_by_role("dialog")
    page.get_by_role("link", name="Inbox").click()
    button(page.get_by_role("listitem").filter(has_text="Refund 240 euros?"), "Approve").click()
    dialog.get_by_label("Comment").fill("Agreed")
    button(dialog, "Approve").click()
    button(page, "Fill in").click()
    dialog.get_by_label("account").fill("DE44")
    button(dialog, "Resume").click()
    page.get_by_role("tab", name="To-dos").click()
    button(page.get_by_role("listitem").filter(has_text="Pay DE44: Agreed"), "Mark as done").click()
    expect(page.get_by_text("Nothing to do")).to_be_visible()

    page.goto(f"/executions/{execution['id']}")
    page.get_by_role("treeitem").filter(has_text="sign_off").click()
    expect(dialog).to_contain_text('"by": "operator"')
    assert page.evaluate("document.querySelector('main').scrollWidth") <= 375


def test_settings_manage_connections_secrets_users_and_tokens(server, page, service):
    dialog = page.get_by_role("dialog")
    page.goto("/settings")
    button(page, "Add a connection").click()
    dialog.get_by_label("Name").fill("crm")
    dialog.get_by_label("Token").fill("a-token")
    dialog.get_by_label("URL").fill(service.url)
    button(dialog, "Save").click()
    button(page, "Disable crm").click()
    expect(page.get_by_role("row").last).to_contain_text("Disabled")
    button(page, "Reconnect crm").click()
    expect(page.get_by_role("row").last).not_to_contain_text("Disabled")

    page.get_by_role("link", name="Secrets").click()
    button(page, "Add a secret").click()
    dialog.get_by_label("Name").fill("API_KEY")
    dialog.get_by_label("Value").fill("hidden")
    button(dialog, "Save").click()
    expect(page.get_by_role("table")).to_contain_text("API_KEY")

    page.get_by_role("link", name="Users").click()
    button(page, "Add a user").click()
    dialog.get_by_label("Name", exact=True).fill("night-shift")
    dialog.get_by_label("Role", exact=True).select_option("operator")
    dialog.get_by_label("Namespace").fill("shop")
    button(dialog, "Add").click()
    expect(dialog.get_by_role("textbox", name="The link")).to_have_value(re.compile("/sign-in#"))
    button(dialog, "Done").click()
    expect(page.get_by_role("table")).to_contain_text("operator in shop")

    page.get_by_role("link", name="Tokens").click()
    button(page, "Create a token").click()
    dialog.get_by_label("Name", exact=True).fill("deploy")
    button(dialog, "Create").click()
    client = server.client(dialog.get_by_role("textbox", name="The token").input_value())
    assert client.get("/flows").status_code == 200
    button(dialog, "Done").click()
    button(page, "Revoke deploy").click()
    button(dialog, "Revoke").click()
    page.get_by_role("link", name="Audit log").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("token.revoke")
    assert client.get("/flows").status_code == 401

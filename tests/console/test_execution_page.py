import re

from playwright.sync_api import expect

from support.server import ok

TIMES_OUT = """
id: provision
tasks:
  - {id: reserve, type: Log, message: Reserved a port}
  - id: activate
    type: Function
    code: "() => { for (;;) {} }"
    timeout: 100ms
    errorMapper: "(error) => ({code: 'NO_ANSWER', message: 'The device is silent'})"
    retry: {codes: [NO_ANSWER], interval: 50ms, maxRetries: 1}
    skippable:
      outputSchema:
        type: object
        required: [deviceId, port]
        properties: {port: {type: integer, minimum: 1}}
  - {id: confirm, type: Log, message: "Activated {{ outputs.activate.deviceId }} on {{ outputs.activate.port + 1 }}"}
finally:
  - {id: release, type: Log, message: Released}
"""
MARKUP = "<img src=x onerror=window.broken=1><b>bold</b>"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def state(page):
    return page.locator(".execution-head .badge").first


def test_a_timed_out_node_is_explained_and_skipped_through_its_form(server, sign_in, check_accessibility):
    execution = server.run(TIMES_OUT)
    page = sign_in("operator")
    page.get_by_role("link", name="default.provision").click()

    summary = page.get_by_role("region", name="What happened")
    expect(summary).to_contain_text("activate failed after 2 attempts")
    expect(summary).to_contain_text("The device is silent")
    expect(summary).to_contain_text("1 of 1 retries for NO_ANSWER are spent")
    row = page.get_by_role("treeitem").filter(has_text="activate")
    expect(row).to_contain_text("1 retry")
    expect(row.locator(".segment")).to_have_count(2)
    expect(row.locator(".wait")).to_have_count(1)
    expect(page.get_by_role("treeitem").filter(has_text="release")).to_contain_text("Finally")
    panel = page.get_by_role("complementary", name="Task run")
    expect(panel).to_contain_text(re.compile("Mapped error.*NO_ANSWER.*Raw error.*TIMEOUT"))
    expect(panel).to_contain_text("timeout: 100ms")

    button(summary, "Skip node").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("deviceId").fill("ONT-7")
    button(dialog, "Skip and continue").click()
    expect(dialog).to_contain_text("This is required")
    check_accessibility(page)
    dialog.get_by_role("spinbutton", name="port").fill("4")
    dialog.get_by_label("Reason").fill("Activated by hand")
    button(dialog, "Skip and continue").click()

    expect(state(page)).to_have_text("Success")
    expect(row.get_by_role("img", name="Skipped")).to_be_visible()
    page.get_by_role("tab", name="Logs").click()
    log = page.get_by_role("region", name="Log lines")
    expect(log).to_contain_text("Activated ONT-7 on 5")
    page.get_by_label("Level").select_option("Errors")
    expect(log.locator(".log-line")).to_have_text([re.compile("Attempt 1"), re.compile("Attempt 2")])
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_role("listitem").last).to_contain_text(
        re.compile("operator skipped activate.*by hand")
    )
    page.get_by_label("Add a comment").fill("The vendor knows")
    button(page, "Comment").click()
    expect(page.get_by_role("listitem").last).to_contain_text("The vendor knows")
    assert ok(server.api.get(f"/executions/{execution['id']}"))["activity"][-1]["by"] == "operator"


def test_a_viewer_sees_the_failure_and_no_way_to_act(server, sign_in):
    execution = server.run(TIMES_OUT)
    page = sign_in("viewer")
    page.goto(f"/executions/{execution['id']}?tab=topology")
    expect(page.get_by_role("region", name="What happened")).to_contain_text("NO_ANSWER")
    expect(page.get_by_role("tabpanel")).to_contain_text("Not run")
    expect(button(page, "Its logs")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Skip|Restart|Replay|Kill"))).to_have_count(0)


def test_markup_in_logs_outputs_and_errors_stays_text(server, page):
    flow = """
id: echo
inputs: [{id: text, type: STRING}]
tasks:
  - {id: say, type: Log, message: "{{ inputs.text }}"}
  - {id: give, type: Return, format: "{{ inputs.text }}"}
  - {id: fail, type: Fail, errorMessage: "{{ inputs.text }}"}
"""
    execution = server.run(flow, {"text": MARKUP})
    page.goto(f"/executions/{execution['id']}?tab=logs&run=2")
    expect(page.get_by_role("region", name="What happened")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Log lines")).to_contain_text(MARKUP)
    expect(page.get_by_role("figure").filter(has_text="Outputs")).to_contain_text(MARKUP)
    expect(page.locator("main :is(img, b)")).to_have_count(0)


def test_kill_restart_and_replay_say_what_they_will_do(server, page):
    execution = server.run("""
id: gate
tasks:
  - {id: first, type: Log, message: One}
  - {id: hold, type: Pause}
  - {id: last, type: Log, message: Two}
""")
    page.goto(f"/executions/{execution['id']}")
    dialog = page.get_by_role("dialog")
    button(page, "Kill").click()
    dialog.get_by_label("Reason").fill("Wrong day")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="What happened")).to_contain_text("Killed by adminWrong day")

    button(page, "Restart").click()
    expect(dialog).to_contain_text("Runs againhold")
    expect(dialog).to_contain_text("Runs for the first timelast")
    button(dialog, "Restart").click()
    button(page, "Resume").click()
    button(dialog, "Resume").click()
    expect(state(page)).to_have_text("Success")

    page.get_by_role("treeitem").filter(has_text="last").click()
    button(page, "Replay from here").click()
    expect(dialog).to_contain_text("Is not repeated2 finished task runs")
    button(dialog, "Replay").click()
    expect(page.get_by_role("link", name=execution["id"][-8:])).to_be_visible()
    page.get_by_role("tab", name="Details").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Earlier execution")


def test_a_long_execution_is_drawn_in_part_and_walked_by_keyboard(server, page):
    execution = server.run("""
id: many
tasks:
  - id: each
    type: ForEach
    values: "{{ range(1, 600) }}"
    tasks: [{id: say, type: Log, message: "Item {{ item.value }}."}]
""")
    page.goto(f"/executions/{execution['id']}")
    tree = page.get_by_role("tree")
    expect(tree.locator(".virtual")).to_have_css("height", f"{601 * 30}px")
    assert tree.get_by_role("treeitem").count() < 60
    tree.press("End")
    tree.press("Enter")
    expect(page.get_by_role("heading", name="say [600]")).to_be_visible()

    button(page, "Replay").press("Enter")
    page.keyboard.press("Escape")
    expect(button(page, "Replay")).to_be_focused()

    page.get_by_role("tab", name="Gantt").press("ArrowRight")
    log = page.get_by_role("region", name="Log lines")
    expect(log.get_by_text("Item 600.")).to_be_in_viewport()
    log.press("Home")
    expect(log.get_by_text("Item 1.")).to_be_in_viewport()

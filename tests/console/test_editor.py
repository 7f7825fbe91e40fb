"""The flow editor, used as a new user would use it."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from support.server import ok

SYNC = """\
# Kept by the on-call team.
id: sync
tasks:
  - id: fetch   # the slow one
    type: Fail
    errorCode: BUSY
    errorMessage: <b>try later</b>
  - {id: store, type: Log, message: stored}
  - id: each
    type: ForEach
    values: [1]
    tasks: [{id: inner, type: Log, message: hello}]
"""


class Editor:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.drawer = page.get_by_role("complementary", name="Details")
        self.problems = page.get_by_role("status", name="Problems")
        self.yaml = page.get_by_role("textbox", name="Flow YAML")

    def open(self, text):
        flow = self.server.save(text)
        self.page.goto(f"/flows/default/{flow['id']}")
        expect(self.problems).to_have_text("No problems")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, id):
        return self.page.locator(f'[data-task="{id}"]')

    def palette(self, type):
        return self.page.get_by_role("region", name="Palette").get_by_role("button", name=type, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def drag(self, source, target):
        source.hover()
        self.page.mouse.down()
        box = target.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        self.page.mouse.up()

    def choose(self, text):
        self.page.get_by_role("combobox", name="Search").fill(text)
        self.page.keyboard.press("Enter")

    def save(self, revision=2, id="sync"):
        self.page.keyboard.press("Control+s")
        expect(self.page.get_by_text(f"Revision {revision}", exact=True)).to_be_visible()
        return ok(self.server.api.get(f"/flows/default/{id}"))["source"]


@pytest.fixture
def editor(page, server):
    return Editor(page, server)


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def test_a_flow_is_built_on_the_canvas_and_run(editor, page, server, check_accessibility):
    drawer = editor.drawer
    page.goto("/flows/new")
    enter(drawer.get_by_label("ID", exact=True), "built")
    editor.button("Add to Inputs").click()
    inputs = drawer.get_by_role("group", name="Inputs")
    inputs.get_by_label("ID", exact=True).fill("who")
    editor.drag(editor.palette("Function"), editor.button("Add a task to tasks of the flow"))
    drawer.get_by_label("Code *").fill('(context) => context.utils.fail("no room", "RAW")')
    editor.palette("Log").click()
    expect(drawer.get_by_role("heading", name="log")).to_be_visible()
    enter(drawer.get_by_label("ID", exact=True), "recover")
    drawer.get_by_label("Message *").fill("Gave up: {{ error.code }}")
    check_accessibility(page)

    editor.card("function").hover()
    editor.drag(editor.button("Error output of function"), editor.card("recover"))
    editor.button("Run it only on error").click()
    editor.card("function").click()
    page.get_by_role("group", name="Canvas").get_by_role("button", name="On error", exact=True).click()
    enter(drawer.get_by_label("Error codes"), "FULL")
    expect(editor.button("On error: FULL")).to_be_visible()

    editor.card("function").click()
    editor.tab("Error handling")
    editor.button("Add error mapper").click()
    drawer.get_by_label("Error mapper in TypeScript").fill(
        '(e: StepError) => ({code: "FULL", message: e.message})'
    )
    for number in (1, 2):
        editor.button("Add retry strategy").click()
        strategy = drawer.get_by_role("group", name=f"Strategy {number}")
        enter(strategy.get_by_label("Error codes"), "FULL")
        enter(strategy.get_by_label("Max retries"), "2")
        enter(strategy.get_by_label("Interval"), "50ms")
    expect(strategy.get_by_role("alert")).to_contain_text("'FULL' is in two retry strategies")
    editor.button("Remove FULL").nth(1).click()
    expect(strategy.get_by_role("group", name="Schedule")).to_contain_text("2 retries, with 100 ms")
    check_accessibility(page)

    editor.button("Save and run").click()
    page.get_by_role("dialog").get_by_label("who").fill("me")
    page.get_by_role("dialog").get_by_role("button", name="Run").click()
    expect(page).to_have_url(re.compile("/executions/"))
    editor.tab("Gantt")
    expect(page.get_by_title(re.compile(r"^Attempt \d: FULL"))).to_have_count(3)
    editor.tab("Logs")
    expect(page.get_by_label("Log lines")).to_contain_text("Attempt 3")
    expect(page.get_by_label("Log lines")).to_contain_text("Gave up: FULL")
    [graph] = yaml.safe_load(ok(server.api.get("/flows/default/built"))["source"])["tasks"]
    assert graph["type"] == "Graph"
    assert graph["tasks"][0]["onError"] == [{"codes": ["FULL"], "goto": "recover"}]
    assert [each["codes"] for each in graph["tasks"][0]["retry"]] == [["FULL"], ["*"]]


def test_a_shield_takes_an_action_and_says_why_not_a_loop_or_a_wait(editor, page):
    editor.open(SYNC)
    editor.card("fetch").click()
    editor.palette("Shield").click()
    editor.button("Show the whole flow").click()
    canvas = page.get_by_role("group", name="Canvas")
    for branch in ("Success", "Error"):
        expect(canvas.get_by_text(branch, exact=True)).to_be_visible()
    refusal = page.get_by_role("alert").filter(has_text="cannot wrap")
    editor.drag(editor.card("each"), editor.card("shield"))
    expect(refusal).to_contain_text("running a loop again would repeat its finished items")
    editor.drag(editor.palette("Approval"), editor.card("shield"))
    expect(refusal).to_contain_text("a wait is answered once")
    editor.drag(editor.card("fetch"), editor.card("shield"))
    expect(editor.problems).to_have_text("No problems")
    source = editor.save()
    assert [task["id"] for task in yaml.safe_load(source)["tasks"]] == ["shield", "store", "each"]
    assert re.search(r"task:\n +id: fetch +# the slow one", source)


def test_the_keyboard_does_what_dragging_does(editor, page, check_accessibility):
    editor.open(SYNC)
    page.keyboard.press("/")
    check_accessibility(page)
    editor.choose("fetch")
    expect(editor.card("fetch")).to_be_focused()
    page.keyboard.press("e")
    editor.choose("each")
    expect(editor.drawer.get_by_role("heading", name="Error link")).to_be_visible()
    expect(editor.card("fetch")).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(editor.card("store")).to_be_focused()
    page.keyboard.press("c")
    editor.choose("fetch")
    expect(page.get_by_role("alert")).to_contain_text("has a cycle")
    page.keyboard.press("m")
    editor.choose("after inner")
    expect(editor.card("store")).to_be_focused()
    page.keyboard.press("a")
    editor.choose("sleep")
    expect(editor.card("sleep")).to_be_focused()
    page.keyboard.press("Delete")
    expect(editor.card("sleep")).to_have_count(0)
    page.keyboard.press("Control+z")
    fetch, each = yaml.safe_load(editor.save())["tasks"][0]["tasks"]
    assert (fetch["next"], fetch["onError"]) == (["each"], [{"codes": ["*"], "goto": "each"}])
    assert [task["id"] for task in each["tasks"]] == ["inner", "store", "sleep"]


def test_the_yaml_completes_shows_errors_and_keeps_in_step(editor, page, check_accessibility):
    editor.open(SYNC)
    editor.button("Split").click()
    editor.yaml.press("Control+End")
    page.keyboard.insert_text("  - id: nap\n    type: Sle")
    page.keyboard.press("Control+Space")
    page.get_by_role("option", name="Sleep").click()
    expect(editor.card("nap")).to_contain_text("Sleep")
    expect(editor.problems).to_contain_text("needs 'duration'")
    expect(page.locator(".cm-lintRange-error")).to_have_count(1)
    check_accessibility(page)
    page.keyboard.insert_text("\n    dur")
    page.keyboard.press("Control+Space")
    page.get_by_role("option", name="duration").click()
    page.keyboard.insert_text("1s\n")
    editor.yaml.get_by_text("stored").click()
    expect(editor.card("store")).to_have_attribute("aria-pressed", "true")
    editor.card("store").click()
    editor.drawer.get_by_label("Message *").fill("kept")
    expect(editor.yaml).to_contain_text("message: kept")
    assert (
        editor.save() == SYNC.replace("stored", "kept") + "  - id: nap\n    type: Sleep\n    duration: 1s\n"
    )


def test_a_node_and_its_mapper_are_tried_and_the_switches_write_the_same_keys(
    editor, page, server, check_accessibility
):
    server.run(SYNC)
    page.emulate_media(color_scheme="dark")
    editor.open(SYNC)
    drawer = editor.drawer
    editor.card("fetch").click()
    editor.tab("Error handling")
    editor.button("Add error mapper").click()
    drawer.get_by_label("Error mapper in TypeScript").fill(
        "(e) => ({code: `WAS_${e.code}`, message: e.message})"
    )
    expect(drawer.get_by_label("Try it on")).to_contain_text("BUSY, attempt 1")
    editor.button("Try").click()
    expect(drawer.get_by_label("Mapped error")).to_contain_text("WAS_BUSY <b>try later</b>")
    enter(drawer.get_by_label("Timeout"), "30s")
    drawer.get_by_label("An operator may skip it").check()
    drawer.get_by_label("They must supply its output").check()
    drawer.get_by_label("Output schema").fill("required: [ticket]")

    editor.tab("Test & Debug")
    editor.button("Run this node").click()
    expect(drawer.get_by_label("Result")).to_contain_text("WAS_BUSY <b>try later</b>")
    expect(drawer.get_by_label("Retry on fail")).not_to_be_checked()
    drawer.get_by_label("Retry on fail").check()
    expect(drawer.get_by_role("spinbutton", name="Max retries")).to_have_value("3")
    expect(drawer.get_by_role("spinbutton", name="Seconds")).to_have_value("5")
    drawer.get_by_role("slider", name="Max retries").press("End")
    drawer.get_by_role("slider", name="Seconds").press("End")
    drawer.get_by_role("radio", name="Continue").check()
    drawer.get_by_label("Error path").select_option("each")
    expect(editor.card("steps")).to_be_attached()
    expect(drawer.get_by_label("Result")).to_be_visible()
    check_accessibility(page)
    fetch = yaml.safe_load(editor.save())["tasks"][0]["tasks"][0]
    assert fetch["retry"] == {"maxRetries": 10, "interval": "60s"}
    assert fetch["onError"] == [{"codes": ["*"], "goto": "each"}]
    assert (fetch["timeout"], fetch["skippable"]) == ("30s", {"outputSchema": {"required": ["ticket"]}})


def test_no_work_is_lost_to_leaving_or_to_another_save(editor, page, server, sign_in, check_accessibility):
    editor.open(SYNC)
    editor.card("store").click()
    editor.drawer.get_by_label("Message *").fill("mine")
    page.get_by_role("link", name="Executions").click()
    editor.button("Keep editing").click()
    server.save(SYNC.replace("stored", "theirs"))
    editor.button("Save").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("del")).to_contain_text("theirs")
    editor.button("Save mine over it").click()
    expect(page.get_by_text("Revision 3", exact=True)).to_be_visible()
    editor.button("Revisions").click()
    expect(dialog.locator("ins")).to_contain_text("mine")
    check_accessibility(page)
    dialog.get_by_role("button", name="Revision 1").click()
    editor.button("Put revision 1 in the editor").click()
    assert editor.save(4) == SYNC

    viewer = Editor(sign_in("viewer"), server)
    viewer.page.goto("/flows/default/sync")
    viewer.card("store").click()
    expect(viewer.drawer.get_by_label("Message *")).to_be_disabled()
    viewer.card("store").press("Delete")
    expect(viewer.card("store")).to_be_visible()
    expect(viewer.page.get_by_role("button", name=re.compile("Save|Run|Add a task"))).to_have_count(0)


def test_the_topology_marks_the_path_taken(editor, page, server, check_accessibility):
    handlers = "errors: [{id: alert, type: Log, message: a}]\nfinally: [{id: tidy, type: Log, message: t}]\n"
    page.goto(f"/executions/{server.run(SYNC + handlers)['id']}")
    editor.tab("Topology")
    for id, state in {"fetch": "Failed", "store": "Not run", "alert": "Success", "tidy": "Success"}.items():
        expect(editor.card(id)).to_contain_text(state)
    expect(page.locator('.wire-label[data-taken="true"]')).to_have_text(["On error", "Finally"])
    check_accessibility(page)

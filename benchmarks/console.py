"""How quickly the console opens a large execution and a large flow, and how smoothly it scrolls.

PYTHONPATH=tests .venv/bin/python -m benchmarks.console
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

import stanchion
from benchmarks.harness.processes import forget_settings
from stanchion.server import pages

from support.browser import bundle, chromium
from support.server import Server

TASK_RUNS, LINES_EACH, NODES, ROUNDS = 10_000, 10, 300, 3
ROW_HEIGHT = 30

LARGE_EXECUTION = f"""
id: large
tasks:
  - id: each
    type: ForEach
    values: "{{{{ range(1, {TASK_RUNS}) }}}}"
    tasks:
      - {{id: say, type: Log, message: {[f"Line {n} of item {{{{ item.value }}}}" for n in range(LINES_EACH)]}}}
"""
LARGE_FLOW = "id: wide\ntasks:\n" + "".join(
    f"  - {{id: step{n}, type: Log, message: Step {n}}}\n" for n in range(NODES)
)

#: Scrolls 120 px a frame, as a fast wheel does, and gives the time that each frame took.
SCROLL = """async (element, direction) => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 180; ) {
    element.scrollTop += 120 * direction;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
}"""


def until(page: Page, condition: str) -> None:
    """Checked at every frame; a locator's wait backs off, and would round the time up."""
    page.wait_for_function(f"() => {condition}")


def measure(page: Page, execution_id: str) -> dict[str, float]:
    results: dict[str, float] = {}

    def timed(name: str, act: Callable[[], object], condition: str) -> None:
        started = time.perf_counter()
        act()
        until(page, condition)
        results[name] = (time.perf_counter() - started) * 1000

    def scroll(name: str, selector: str, direction: int) -> None:
        frames = page.locator(selector).evaluate(SCROLL, direction)
        results[f"{name}: median frame"] = statistics.median(frames)
        results[f"{name}: 95th percentile frame"] = statistics.quantiles(frames, n=20)[-1]

    visit = partial(page.goto, wait_until="commit")
    timed(
        "Execution: first rows",
        partial(visit, f"/executions/{execution_id}"),
        "document.querySelector('.gantt-row')",
    )
    until(page, f"document.querySelector('.gantt-rows').scrollHeight > {TASK_RUNS * ROW_HEIGHT}")
    results["Execution: all task runs"] = page.evaluate("performance.now()")
    scroll("Gantt", ".gantt-rows", 1)
    timed(
        "Logs: last lines",
        page.get_by_role("tab", name="Logs").click,
        "document.querySelector('.log-message')",
    )
    scroll("Logs", ".log", -1)

    timed("Editor: open", partial(visit, "/flows/default/wide"), "document.querySelector('[data-task]')")
    timed(
        "Editor: select a node",
        page.locator('[data-task="step1"]').click,
        "document.querySelector('.drawer')",
    )
    add = page.get_by_role("region", name="Palette").get_by_role("button", name="Sleep", exact=True)
    timed("Editor: add a node", add.click, "document.querySelector('[data-task=sleep]')")
    return results


def main() -> None:
    forget_settings()
    pages.FOLDER = bundle()
    rounds = []
    with TemporaryDirectory() as home, chromium() as browser:
        flow = Path(home, "large.yaml")
        flow.write_text(LARGE_EXECUTION)
        for _ in range(ROUNDS):
            # A new server and an empty browser cache each time, so that nothing has been read before.
            with Server(home=home) as server:
                if not rounds:
                    execution = server.call(lambda engine: engine.run(stanchion.load(flow)))
                    assert execution.log_count == TASK_RUNS * LINES_EACH
                    server.save(LARGE_FLOW)
                page = browser.new_page(base_url=server.url, viewport={"width": 1440, "height": 900})
                token = server.link("admin").partition("#")[2]
                page.request.post(
                    "/api/v1/sign-in/link", data={"token": token}, headers={"X-Requested-With": "bench"}
                )
                rounds.append(measure(page, execution.id))
                page.close()
    print(f"Median of {ROUNDS} rounds, in ms; load average {os.getloadavg()[0]:.1f}")
    for name in rounds[0]:
        print(f"{name:<32}{statistics.median(each[name] for each in rounds):8.0f}")


if __name__ == "__main__":
    main()

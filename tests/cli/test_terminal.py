"""What a person sees."""

import signal

from stanchion.cli.output import plain
from stanchion.cli.views.history import History, TimeLine
from stanchion.core.scope import iso


def test_the_live_tree_counts_items_and_the_time_to_a_retry(cli):
    flow = """
    tasks:
      - id: each
        type: Loop
        values: "{{ range(1, 1200) }}"
        tasks: [{id: say, type: Log, message: "item {{ item.value }}"}]
      - {id: call, type: Fail, errorCode: BUSY, errorMessage: "[red]x[/] \\e]0;title\\a", retry: {interval: 50s}}
    """
    terminal = cli.on_terminal("run", cli.write(flow))
    terminal.wait_for(r"(?s)↻ call +attempt 2 in (\d+\.\d)s  after BUSY.*attempt 2 in (?!\1)\d")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == 130
    assert "└─ ✓ say  1,200 success" in terminal.text
    assert "[red]x[/] \\x1b]0;title\\x07" in terminal.text
    assert b"\x1b]0;" not in terminal.raw
    assert terminal.raw.rfind(b"\x1b[?25h") > terminal.raw.rfind(b"\x1b[?25l")  # The cursor is shown.


def test_a_secret_is_typed_without_echo(cli):
    terminal = cli.on_terminal("secret", "set", "KEY")
    terminal.wait_for("Value: ")
    terminal.type("hunter2-typed\n")
    assert terminal.finish() == 0
    assert "Stored" in terminal.text and "hunter2" not in terminal.text


def test_the_time_line_gives_every_attempt_a_cell():
    stretches = [(0, 10, "·"), (0, 2, "▒"), (5, 5, "▒"), (10, 10, "█")]
    bar = TimeLine(0, 10, cells=10).bar([(iso(start), iso(end), cell, "") for start, end, cell in stretches])
    assert plain(bar) == "▒▒···▒···█"


async def test_show_leaves_out_what_is_long_and_went_well(run):
    execution = await run("""
    tasks:
      - id: each
        type: Loop
        values: "{{ range(1, 300) }}"
        tasks:
          - {id: check, type: Fail, condition: "{{ item.value == 300 }}", retry: {maxRetries: 20}}
    """)
    brief, whole = (
        "\n".join(map(plain, History(execution, False, every, 100).lines())) for every in (False, True)
    )
    assert "299 success  1 failed" in brief and "✗ [300]" in brief and "[299]" not in brief
    assert "… 15 attempts more" in brief and "#21 " in brief and "#10 " not in brief
    assert "✓ [299]" in whole and "#10 " in whole

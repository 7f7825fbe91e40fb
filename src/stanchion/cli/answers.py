"""Commands for an execution that waits for a person or a signal."""

from typing import Any

import click

from stanchion.cli import options
from stanchion.cli.driving import carry_on, exit_code
from stanchion.cli.workspace import Target

which_wait = options.target(click.option("--task", "task_id", metavar="TASK", help="Which, if several wait."))


@click.command()
@options.execution_id
@options.inputs
@which_wait
@options.reason
@options.as_json
def resume(
    execution_id: str, target: Target, inputs: dict[str, str], reason: str | None, as_json: bool
) -> int:
    """End a Pause, or fill in the form of a Wait, and carry on."""
    return exit_code(
        carry_on(
            execution_id, lambda workspace: workspace.resume(execution_id, target, inputs, reason), as_json
        )
    )


@click.command()
@options.execution_id
@click.argument("name")
@click.option("--data", type=options.json, help="Becomes the Wait's output `data`.")
@options.reason
@options.as_json
def signal(execution_id: str, name: str, data: Any, reason: str | None, as_json: bool) -> int:
    """Send the signal NAME and carry on. If no Wait is open for it yet, it is kept until one is."""
    return exit_code(
        carry_on(execution_id, lambda workspace: workspace.signal(execution_id, name, data, reason), as_json)
    )


def _answer(name: str, approved: bool, help: str) -> click.Command:
    @click.command(name, help=help)
    @options.execution_id
    @which_wait
    @click.option("--reason", "--comment", metavar="TEXT", help="Why; it becomes the Approval's `comment`.")
    @options.as_json
    def answer(execution_id: str, target: Target, reason: str | None, as_json: bool) -> int:
        return exit_code(
            carry_on(
                execution_id,
                lambda workspace: workspace.answer(execution_id, target, approved, reason),
                as_json,
            )
        )

    return answer


approve = _answer("approve", True, "Grant an Approval and carry on.")
reject = _answer("reject", False, "Refuse an Approval, which then fails with REJECTED, and carry on.")

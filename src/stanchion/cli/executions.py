"""Commands that look at executions."""

import click

from stanchion.cli import options, output
from stanchion.cli.driving import perform
from stanchion.store.executions import Search


@click.command("list")
@options.as_json
def list_executions(as_json: bool) -> None:
    """List executions, oldest first."""
    found = perform(lambda workspace: workspace.executions(Search()))
    if as_json:
        output.say_json(found)
    else:
        output.say([f"{each.id} {each.state} {each.flow_id}"] for each in found)


@click.command()
@options.execution_id
@options.as_json
def show(execution_id: str, as_json: bool) -> None:
    """Show an execution."""
    report = perform(lambda workspace: workspace.get(execution_id))
    if as_json:
        output.JsonOutput().write(report.json_chunks())
    else:
        output.say([f"{run.task_id} {run.state}"] for run in report.iter_task_runs())


@click.command()
@options.execution_id
@click.argument("text")
def comment(execution_id: str, text: str) -> None:
    """Add TEXT to an execution's activity log."""
    perform(lambda workspace: workspace.comment(execution_id, text))

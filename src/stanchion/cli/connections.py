"""The `connection` commands."""

from collections.abc import Awaitable, Callable, Iterable

import click

from stanchion.actions.connections.records import Summary
from stanchion.cli import options, output
from stanchion.cli.driving import perform
from stanchion.cli.output import Span
from stanchion.cli.secrets import read_hidden
from stanchion.cli.views import words
from stanchion.cli.workspace import Workspace

_COLOURS = {"READY": "green", "FAILING": "red", "DISABLED": "dim"}


def _say(summaries: Iterable[Summary]) -> None:
    rows: list[list[Span]] = [
        [each.name, each.type, (each.state, _COLOURS[each.state]), each.target or "", each.last_error or ""]
        for each in summaries
    ]
    output.say(words.table(["NAME", "TYPE", "STATE", "TARGET", "LAST ERROR"], rows))


def _change(work: Callable[[Workspace], Awaitable[Summary]], as_json: bool) -> Summary:
    summary = perform(work)
    if as_json:
        output.say_json(summary)
    else:
        _say([summary])
    return summary


@click.group()
def connection() -> None:
    """Credentials that tasks refer to with `connection: NAME`. They are stored encrypted."""


@connection.command()
@click.argument("name")
@click.argument("kind", metavar="TYPE")
@click.argument("keys", metavar="[KEY=VALUE]...", nargs=-1, callback=options.as_pairs)
@click.option(
    "--ask", metavar="KEY", help="Read this key from a prompt or standard input, to keep it secret."
)
@options.as_json
def add(name: str, kind: str, keys: dict[str, str], ask: str | None, as_json: bool) -> None:
    """Add a connection, or replace it whole.

    TYPE is basic, bearer, apiKey, oauth2, database, slack or smtp. For example:

    \b
      stanchion connection add crm bearer url=https://crm.example.com --ask token
    """
    if twice := {"type", ask} & keys.keys():
        raise click.UsageError(f"{twice.pop()!r} is given twice")
    data = {**keys, **({ask: read_hidden(ask)} if ask else {}), "type": kind}
    _change(lambda workspace: workspace.save_connection(name, data), as_json)


@connection.command("list")
@options.as_json
def list_connections(as_json: bool) -> None:
    """List the connections, without their secrets."""
    summaries = list(perform(lambda workspace: workspace.connections()))
    if as_json:
        output.say_json(summaries)
    else:
        _say(summaries)


@connection.command("test")
@click.argument("name")
@options.as_json
def check(name: str, as_json: bool) -> int:
    """Try a connection against its service. Exits 1 if it fails."""
    return int(_change(lambda workspace: workspace.check_connection(name), as_json).state == "FAILING")


@connection.command()
@click.argument("name")
@options.as_json
def reconnect(name: str, as_json: bool) -> int:
    """Enable a connection, drop its token, and test it. Exits 1 if it fails."""
    return int(_change(lambda workspace: workspace.reconnect(name), as_json).state == "FAILING")


@connection.command()
@click.argument("name")
@options.as_json
def enable(name: str, as_json: bool) -> None:
    """Let tasks use a connection again."""
    _change(lambda workspace: workspace.enable_connection(name, True), as_json)


@connection.command()
@click.argument("name")
@options.as_json
def disable(name: str, as_json: bool) -> None:
    """Make tasks that use a connection fail with CONNECTION_UNAVAILABLE."""
    _change(lambda workspace: workspace.enable_connection(name, False), as_json)


@connection.command()
@click.argument("name")
def delete(name: str) -> None:
    """Delete a connection."""
    perform(lambda workspace: workspace.delete_connection(name))
    output.say([[f"Deleted the connection {name}."]])

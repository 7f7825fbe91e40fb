"""The `recover` command."""

import time

import click
import msgspec

from stanchion.cli import options, output
from stanchion.cli.driving import perform, say_how_to_go_on
from stanchion.cli.executions import UNFINISHED, orphans_among
from stanchion.cli.following import Display, Follower
from stanchion.cli.views import listings
from stanchion.cli.workspace import Recovery, Workspace
from stanchion.core.scope import iso
from stanchion.store.executions import Search

_MOST_FOLLOWED = 3


@click.command()
@click.option("--due", is_flag=True, help="Do what is due now, and wait for nothing over a minute away.")
@options.as_json
def recover(due: bool, as_json: bool) -> int:
    """Carry on every execution whose process has died, and those that wait for a later time.

    Exits 1 if one of them cannot be driven, and otherwise 0, however they end.
    """
    document = output.JsonOutput() if as_json else None
    recovery = perform(
        lambda workspace: workspace.recover(due) if document else _in_view(workspace, due),
        lambda: say_how_to_go_on([]),
    )
    if document:
        document.write([msgspec.json.encode(recovery.executions)])
    for execution_id, cause in recovery.troubles.items():
        output.complain(f"Execution {execution_id} cannot be carried on: {cause}")
    return 1 if recovery.troubles else 0


async def _in_view(workspace: Workspace, due: bool) -> Recovery:
    unfinished = await workspace.executions(Search(states=UNFINISHED))
    since, orphans = iso(time.time()), await orphans_among(workspace, unfinished)
    followers = [Follower(id, since) for id in orphans] if len(orphans) <= _MOST_FOLLOWED else []
    recovery = await Display(workspace, followers).during(workspace.recover(due))
    told = set(recovery.troubles)
    for follower in followers:
        if follower.id not in recovery.troubles:
            output.say(await follower.look(workspace))
            output.say(follower.closing())
            told.update(orphans)
    if others := [each for each in recovery.executions if each.id not in told]:
        output.say(listings.executions(others))
    elif not told:
        output.say([["There is nothing to recover."]])
    return recovery

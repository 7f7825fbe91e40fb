"""The `recover` command."""

import asyncio
import time

import click
import msgspec

from stanchion.cli import options, output
from stanchion.cli.driving import perform, say_how_to_go_on
from stanchion.cli.executions import UNFINISHED, orphans_among
from stanchion.cli.following import Display, Follower
from stanchion.cli.views import listings
from stanchion.cli.workspace import Recovery, Workspace
from stanchion.store.search import Search

_MOST_FOLLOWED = 3
_PATIENCE = 5
_STILL_AT_WORK = (
    "Still at work, perhaps waiting for a later time. Ctrl-C is safe, and --due leaves long waits."
)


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
    orphans = await orphans_among(workspace, unfinished)
    followed = orphans if len(orphans) <= _MOST_FOLLOWED else []
    followers = {execution_id: Follower(execution_id, since=time.time()) for execution_id in followed}
    if len(unfinished) > len(followed) and not due:
        asyncio.get_running_loop().call_later(_PATIENCE, output.complain, _STILL_AT_WORK)
    recovery = await Display(workspace, list(followers.values())).during(workspace.recover(due))
    for execution_id, follower in followers.items():
        if execution_id not in recovery.troubles:
            output.say(await follower.look(workspace))
            output.say(follower.closing())
    if others := [each for each in recovery.executions if each.id not in followers]:
        output.say(listings.executions(others))
    elif not (followers or recovery.troubles):
        output.say([["There is nothing to recover."]])
    return recovery

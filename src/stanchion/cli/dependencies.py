"""The `dependencies` commands."""

from collections.abc import Sequence

import click

from stanchion.cli import options, output
from stanchion.cli.driving import perform
from stanchion.cli.views import outages
from stanchion.cli.workspace import Workspace
from stanchion.errors import Conflict, NotFound
from stanchion.flow.problems import suggestion
from stanchion.runtime.dependencies import DependencyStatus

_namespace = click.option(
    "--namespace", metavar="NAME", help="Needed if several have a dependency of that name."
)
_reason = click.option("--reason", metavar="TEXT", help="Why; it is kept in the audit log.")


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def dependencies(context: click.Context, as_json: bool) -> None:
    """List the systems that flows declare under `dependencies`, with the state of each breaker."""
    if context.invoked_subcommand:
        options.refuse_early_json(context, as_json)
    else:
        context.invoke(list_dependencies, as_json=as_json)


@dependencies.command("list")
@options.as_json
def list_dependencies(as_json: bool) -> None:
    """The same as no command."""
    found = perform(lambda workspace: workspace.dependencies())
    if as_json:
        output.say_json(found)
    else:
        output.say(outages.dependencies(found))


def _only_namespace(name: str, known: Sequence[DependencyStatus]) -> str:
    namespaces = [each.namespace for each in known if each.name == name]
    if not namespaces:
        raise NotFound(f"there is no dependency '{name}'{suggestion(name, [each.name for each in known])}")
    if len(namespaces) > 1:
        raise Conflict(f"'{name}' is a dependency in {', '.join(namespaces)}; choose with --namespace")
    return namespaces[0]


def _set(name: str, namespace: str | None, tripped: bool, reason: str | None, as_json: bool) -> None:
    async def change(workspace: Workspace) -> DependencyStatus:
        place = namespace or _only_namespace(name, await workspace.dependencies())
        return await workspace.set_breaker(place, name, tripped, reason)

    status = perform(change)
    if as_json:
        output.say_json(status)
    else:
        output.say(outages.dependencies([status]))


@dependencies.command()
@click.argument("name")
@_namespace
@_reason
@options.as_json
def trip(name: str, namespace: str | None, reason: str | None, as_json: bool) -> None:
    """Open a breaker, so that no call is made until it is reset."""
    _set(name, namespace, True, reason, as_json)


@dependencies.command()
@click.argument("name")
@_namespace
@_reason
@options.as_json
def reset(name: str, namespace: str | None, reason: str | None, as_json: bool) -> None:
    """Close a breaker and lift a Retry-After. Waiting tasks are released gradually."""
    _set(name, namespace, False, reason, as_json)

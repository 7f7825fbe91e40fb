"""The `user` and `token` commands. They open the store itself, so they need no server and no credentials."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import click

from stanchion.cli import output
from stanchion.cli.views.words import date_and_time, table
from stanchion.core.scope import iso
from stanchion.durations import seconds
from stanchion.errors import NotFound
from stanchion.runtime.catalog import system_user
from stanchion.server.administration import Administration, describe
from stanchion.settings import Settings
from stanchion.store import Store
from stanchion.store.people import ROLES, Grant, Role, User

_name = click.argument("name")
_namespace = click.option(
    "--namespace", default="", metavar="NAME", help="Only in this namespace and those below it."
)
_role = click.option("--role", required=True, type=click.Choice(ROLES))


@contextmanager
def _administration() -> Iterator[Administration]:
    settings = Settings.from_environment()
    with closing(Store(settings)) as store:
        yield Administration(store.database, settings, f"shell:{system_user().name}")


def _say_roles(changed: User) -> None:
    output.say([[f"{changed.name}: {describe(changed.grants)}."]])


@click.group()
def user() -> None:
    """The people who can sign in to the server, and their roles."""


@user.command("add")
@_name
@_role
@_namespace
@click.option("--email", metavar="ADDRESS", help="Where notifications go.")
def add_user(name: str, role: Role, namespace: str, email: str | None) -> None:
    """Add a user, and print the link with which they sign in and choose a password."""
    with _administration() as administration:
        added = administration.add_user(name, email, [Grant(role, namespace)])
        output.say([[administration.link(added.name)]])


@user.command("list")
def list_users() -> None:
    """List the users."""
    with _administration() as administration:
        rows = [
            [each.name, each.email or "", "disabled" if each.disabled else describe(each.grants)]
            for each in administration.people.all()
        ]
    output.say(table(["NAME", "E-MAIL", "ROLES"], rows))


@user.command("link")
@_name
def link(name: str) -> None:
    """Print a link that signs a user in once, to choose a new password."""
    with _administration() as administration:
        output.say([[administration.link(name)]])


@user.command("grant")
@_name
@_role
@_namespace
def grant(name: str, role: Role, namespace: str) -> None:
    """Give a user a role, in place of the one that they have in that namespace."""
    with _administration() as administration:
        others = [each for each in administration.people.get(name).grants if each.namespace != namespace]
        _say_roles(administration.change_user(name, grants=[*others, Grant(role, namespace)]))


@user.command("revoke")
@_name
@_namespace
def revoke_role(name: str, namespace: str) -> None:
    """Take away the role that was granted for a namespace, or the one for all of them."""
    with _administration() as administration:
        grants = administration.people.get(name).grants
        others = [each for each in grants if each.namespace != namespace]
        if others == grants:
            raise NotFound(f"{name} has no such role; they have {describe(grants)}")
        _say_roles(administration.change_user(name, grants=others))


@user.command("change")
@_name
@click.option("--email", metavar="ADDRESS", help="An empty one removes the address.")
@click.option("--disable/--enable", "disabled", default=None, help="A disabled user's tokens stop too.")
def change_user(name: str, email: str | None, disabled: bool | None) -> None:
    """Change a user's address, or disable them."""
    if email is None and disabled is None:
        raise click.UsageError("give --email, --disable or --enable")
    with _administration() as administration:
        administration.change_user(name, email=email, disabled=disabled)
    output.say([[f"Changed the user {name}."]])


@user.command("remove")
@_name
def remove_user(name: str) -> None:
    """Remove a user, with their tokens."""
    with _administration() as administration:
        administration.remove_user(name)
    output.say([[f"Removed the user {name}."]])


@click.group()
def token() -> None:
    """Tokens for the REST API, and for commands that use a server."""


def _lifetime(text: str) -> float:
    if not 0 < (lifetime := seconds(text)) <= seconds("36500d"):
        raise ValueError("it must be more than zero, and at most 100 years")
    return lifetime


@token.command("create")
@_role
@_namespace
@click.option("--name", default="", help="What it is for. The audit log shows it.")
@click.option("--user", "holder", metavar="NAME", help="Act as this user, and within their roles too.")
@click.option("--expires-in", "lifetime", type=_lifetime, metavar="DURATION", help="Such as 30d.")
def create_token(role: Role, namespace: str, name: str, holder: str | None, lifetime: float | None) -> None:
    """Print a new token. It cannot be shown again."""
    with _administration() as administration:
        output.say([[administration.create_token(name, Grant(role, namespace), holder, lifetime)[1]]])


@token.command("list")
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    with _administration() as administration:
        rows = [
            [
                each.id,
                each.name,
                each.holder or "",
                describe([each.limit]),
                date_and_time(iso(each.expires_at)) if each.expires_at else "never",
            ]
            for each in administration.api_tokens()
        ]
    output.say(table(["ID", "NAME", "USER", "ROLE", "EXPIRES"], rows))


@token.command("revoke")
@click.argument("token_id", metavar="ID")
def revoke_token(token_id: str) -> None:
    """Revoke a token, by the id that `token list` shows."""
    with _administration() as administration:
        administration.revoke_token(token_id)
    output.say([[f"Revoked the token {token_id}."]])

"""The `secret` commands. No value is ever an argument, or printed."""

import sys

import click

from stanchion.cli import options, output
from stanchion.cli.driving import perform
from stanchion.errors import Refusal


def read_hidden(label: str) -> str:
    """From a prompt that does not echo, or all of standard input without its last line break."""
    if sys.stdin.isatty():
        value: str = click.prompt(label, hide_input=True, err=True)
        return value
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("standard input is not UTF-8 text") from None
    if not (value := text.removesuffix("\n").removesuffix("\r")):
        raise Refusal(f"standard input is empty; it should hold the {label.lower()}")
    return value


@click.group()
def secret() -> None:
    """Values that flows read with secret('NAME'). They are stored encrypted."""


@secret.command("set")
@click.argument("name")
def set_secret(name: str) -> None:
    """Set a secret, from a prompt or from standard input."""
    value = read_hidden("Value")
    perform(lambda workspace: workspace.set_secret(name, value))
    output.say([[f"Stored the secret {name}."]])


@secret.command("list")
@options.as_json
def list_secrets(as_json: bool) -> None:
    """List the names of the stored secrets."""
    names = perform(lambda workspace: workspace.secret_names())
    if as_json:
        output.say_json(names)
    else:
        output.say([name] for name in names)


@secret.command("delete")
@click.argument("name")
def delete_secret(name: str) -> None:
    """Delete a secret."""
    perform(lambda workspace: workspace.delete_secret(name))
    output.say([[f"Deleted the secret {name}."]])

"""Options and arguments that several commands share."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from stanchion.cli.workspace import Target
from stanchion.flow.inputs import FILE_SCHEME, Input

Handler = Callable[..., Any]


def json(given: str) -> Any:
    """An option's type: JSON text, or `@FILE` for the JSON in a file."""
    try:
        text = Path(given[1:]).read_text(encoding="utf-8-sig") if given.startswith("@") else given
        return msgspec.json.decode(text)
    except OSError as error:
        raise click.BadParameter(f"{given[1:]} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"this is not JSON ({error})") from None


def as_pairs(_: click.Context, __: click.Parameter, words: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{word!r} is not NAME=VALUE")
        if name in pairs:
            raise click.BadParameter(f"{name!r} is given twice")
        pairs[name] = value
    return pairs


def with_files(inputs: Mapping[str, str], declared: Iterable[Input]) -> dict[str, Any]:
    """The text of a FILE input is a path, unless it names a file that is stored already."""
    files = {item.id for item in declared if item.type == "FILE"}
    return {
        name: Path(text) if name in files and not text.startswith(FILE_SCHEME) else text
        for name, text in inputs.items()
    }


execution_id = click.argument("execution_id", metavar="ID")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
reason = click.option("--reason", metavar="TEXT", help="Why; it is kept in the execution's activity log.")
labels = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME=VALUE",
    callback=as_pairs,
    help="A label of the execution.",
)
inputs = click.option(
    "-i",
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=as_pairs,
    help="An input; for a FILE, its path. Repeat it for each.",
)


def target(task: Callable[[Handler], Handler]) -> Callable[[Handler], Handler]:
    """Adds `task`, a parameter named `task_id`, with --item and --index. The command gets one `target`."""

    def decorate(command: Handler) -> Handler:
        @task
        @click.option(
            "--item",
            "items",
            multiple=True,
            metavar="VALUE",
            help="In a loop: the item's value. Repeat it for nested loops, outermost first.",
        )
        @click.option(
            "--index",
            "indexes",
            multiple=True,
            metavar="N",
            type=click.IntRange(0, 2**31),
            help="Like --item, by position from 0.",
        )
        @wraps(command)
        def gathered(task_id: str | None, items: list[str], indexes: list[int], **others: Any) -> Any:
            return command(target=Target(task_id, items, indexes), **others)

        return gathered

    return decorate


def refuse_early_json(context: click.Context, as_json: bool) -> None:
    """A group's own --json is for its listing, and would not reach a command after it."""
    if as_json:
        context.fail(f"put --json after '{context.invoked_subcommand}'")

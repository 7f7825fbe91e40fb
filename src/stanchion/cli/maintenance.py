"""Looking after the store itself. These commands work on it directly, never through a server."""

import time
from contextlib import closing
from pathlib import Path

import click

from stanchion.cli import output
from stanchion.durations import as_words, seconds
from stanchion.errors import Refusal
from stanchion.settings import Settings
from stanchion.store import Store, maintenance, pruning
from stanchion.store.codec import KEY_FILE


def _settings() -> Settings:
    settings = Settings.from_environment()
    if settings.token:
        raise Refusal(
            "this command cannot reach a server's store; run it beside the server, without STANCHION_TOKEN"
        )
    return settings


def _key_place(settings: Settings) -> str:
    return "STANCHION_KEY" if settings.key else str(settings.data_folder / KEY_FILE)


@click.command()
@click.option("--older-than", metavar="DURATION", help="Such as 30d. The default is STANCHION_RETENTION.")
@click.option("--dry-run", is_flag=True, help="Count them, and delete nothing.")
def prune(older_than: str | None, dry_run: bool) -> None:
    """Delete executions that ended long ago, with their logs, files and notifications.

    Those that an unfinished execution or an open to-do still needs are kept.
    """
    settings = _settings()
    if older_than is None and not settings.retention:
        raise Refusal("say how old, with --older-than or STANCHION_RETENTION; nothing was deleted")
    try:
        age = settings.retention if older_than is None else seconds(older_than)
    except ValueError as error:
        raise Refusal(f"--older-than: {error}") from None
    maintenance.open_existing(settings).close()
    with closing(Store(settings)) as store:
        count = pruning.prune(store, time.time() - age, dry_run=dry_run)
    verb, noun = "Would delete" if dry_run else "Deleted", "execution" if count == 1 else "executions"
    output.say([[f"{verb} {count} {noun} that ended more than {as_words(age)} ago."]])


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Copy the store, as it is at one moment, to a new SQLite FILE. A server can keep running."""
    settings = _settings()
    maintenance.backup(settings, file)
    key = f"The key is not in it. Keep a copy of {_key_place(settings)}: encrypted data cannot be read without it."
    output.say([[f"Backed up to {file}."], [key]])


@click.command("migrate-store")
@click.argument("url", required=False)
def migrate_store(url: str | None) -> None:
    """Move the SQLite store in STANCHION_HOME to an empty PostgreSQL database.

    URL is by default STANCHION_DATABASE_URL. Stop the server first.
    """
    settings = _settings()
    if not (url := url or settings.database_url):
        raise Refusal("name the PostgreSQL database, as an argument or in STANCHION_DATABASE_URL")
    counts = maintenance.move_to_postgres(settings.data_folder, url)
    output.say(
        [
            [f"Moved {sum(counts.values())} rows, with {counts['executions']} executions, to PostgreSQL."],
            [f"From now on set STANCHION_DATABASE_URL, and keep the key in {_key_place(settings)}."],
            [f"The old store is kept as {settings.data_folder / maintenance.RETIRED_NAME}."],
        ]
    )

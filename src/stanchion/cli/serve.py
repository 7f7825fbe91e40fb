"""The `serve` command."""

import asyncio
import gc
import signal
from pathlib import Path

import click
import uvloop

from stanchion.server import logs
from stanchion.server.serving import serving
from stanchion.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8080, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one."
)
@click.option(
    "--flows",
    "flows_folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Load the flows in this folder, and again whenever it changes.",
)
def serve(host: str, port: int, flows_folder: Path | None) -> None:
    """Run the server: triggers, timers, the REST API and the web console.

    Ctrl-C or SIGTERM lets attempts under way finish first. A second one does not wait.
    """
    run_server(Settings.from_environment(), host, port, flows_folder)


def run_server(settings: Settings, host: str, port: int, flows_folder: Path | None) -> None:
    """Blocks until the process is told to stop."""
    logs.configure(settings)
    uvloop.run(_until_stopped(settings, host, port, flows_folder))


async def _until_stopped(settings: Settings, host: str, port: int, flows_folder: Path | None) -> None:
    stop, task = asyncio.Event(), asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(
            number, lambda: task.cancel() if stop.is_set() else stop.set()
        )
    try:
        async with serving(settings, host, port, flows_folder) as server:
            # By default, the collector walks the application and every request under way far too often.
            gc.freeze()
            gc.set_threshold(50_000)
            click.echo(f"Stanchion is at {server.engine.settings.base_url}")
            if server.sign_in_link:
                click.echo(f"Sign in with this link, which works once: {server.sign_in_link}")
            await stop.wait()
    except asyncio.CancelledError:
        raise click.Abort from None

"""The peers' programs. Each is installed under .tools/ when it is first asked for."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.harness.processes import ROOT, Command, output_of

TOOLS = ROOT / ".tools"
REQUIREMENTS = ROOT / "benchmarks" / "peers.txt"
RESTATE = "@restatedev/restate-server@1.8.1"


class Unavailable(Exception):
    """Something that a measurement needs is not here, and could not be installed."""


@cache
def _install(what: str, *commands: Command) -> str | None:
    """Gives the reason if it fails. Each installation is tried once in a run."""
    for command in commands:
        if not shutil.which(command[0]):
            return f"installing {what} needs {command[0]}"
        print(f"Setting up {what}: {' '.join(map(str, command))}", file=sys.stderr)
        if subprocess.run(command, stdout=sys.stderr).returncode:
            return f"installing {what} failed"
    return None


def _provide(what: str, *commands: Command) -> None:
    if reason := _install(what, *commands):
        raise Unavailable(reason)


def peers_python() -> str:
    folder = TOOLS / "peers"
    python, installed = folder / "bin" / "python", folder / REQUIREMENTS.name
    if not installed.exists() or installed.read_bytes() != REQUIREMENTS.read_bytes():
        create = (sys.executable, "-m", "venv", folder)
        _provide("the peers' libraries", create, (python, "-m", "pip", "install", "-q", "-r", REQUIREMENTS))
        shutil.copy(REQUIREMENTS, installed)
    return str(python)


def restate_server() -> Path:
    """The native program: npm's own command is a wrapper that would add Node's start-up."""
    folder = TOOLS / "restate"
    pattern = "node_modules/@restatedev/restate-server-*/bin/restate-server"
    if not any(folder.glob(pattern)):
        quietly = ("--silent", "--ignore-scripts", "--no-audit", "--no-fund")
        _provide("Restate", ("npm", "install", "--prefix", folder, *quietly, RESTATE))
    for program in folder.glob(pattern):
        return program
    raise Unavailable(f"{RESTATE} has no program for this platform")


def temporal_cli() -> Path:
    folder = TOOLS / "temporal"
    program = Path(shutil.which("temporal") or folder / "bin" / "temporal")
    if not program.exists():
        _provide(
            "Temporal", ("micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "temporalio-cli")
        )
    return program


def peer_library_version(name: str) -> str:
    return output_of(
        [peers_python(), "-c", f"from importlib.metadata import version; print(version('{name}'))"]
    )

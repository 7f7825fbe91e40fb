"""The demo works from an installation, away from the checkout and with no Node."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parent.parent


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(source, tmp_path):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", requirement)

    programs = tmp_path / "venv" / "bin"
    environment = {"PATH": str(programs), "STANCHION_HOME": os.environ["STANCHION_HOME"]}

    def stanchion(*arguments):
        command = [programs / "stanchion", *arguments]
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    demo = stanchion("demo")
    assert demo.returncode == 0, demo.stderr
    assert "SUCCESS" in stanchion("list").stdout
    (package,) = (tmp_path / "venv").glob("lib/*/site-packages/stanchion")
    assert (package / "py.typed").exists()
    assert (package / "server" / "console" / "index.html").exists()

import asyncio
import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("STANCHION_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
def spawn(database, tmp_path, service):
    """Runs a flow in a process of its own, on the test's store."""
    processes = []

    def spawn(text):
        path = tmp_path / f"flow{len(processes)}.yaml"
        path.write_text("id: main\n" + dedent(text).replace("$URL", service.url))
        code = "import stanchion, sys; print(stanchion.run(sys.argv[1]).state)"
        processes.append(
            subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def called(service):
    return lambda path, count=1: asyncio.to_thread(service.wait_for, path, count)

"""The package in docs/extending.md, laid out as an installer would."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
OTHERS = """
import datetime, stanchion.flow.fields, typing
class Dated(stanchion.Action, kw_only=True):
    day: datetime.date
class Locked(stanchion.Action, kw_only=True):
    pin: typing.Annotated[str, stanchion.flow.fields.Mark.SECRET]
    async def run(self, attempt):
        attempt.log("INFO", self.pin)
        return {}
"""


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def stanchion(tmp_path):
    project = tomllib.loads(block("toml"))["project"]
    ((group, points),) = project["entry-points"].items()
    points |= {"Gone": "gone:Gone", "Plain": "others:datetime", "Dated": "others:Dated", "Log": "gone:Log"}
    points["Locked"] = "others:Locked"
    site = tmp_path / "site"
    (metadata := site / "stanchion_stock-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 1.0\n")
    lines = [f"{name} = {target}" for name, target in points.items()]
    (metadata / "entry_points.txt").write_text("\n".join([f"[{group}]", *lines]))
    (site / "stanchion_stock.py").write_text(block("python"))
    (site / "others.py").write_text(OTHERS)
    (tmp_path / "order.yaml").write_text(block("yaml"))

    def stanchion(*arguments):
        command = [Path(sys.executable).with_name("stanchion"), *arguments]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return stanchion


def test_an_installed_action_runs_through_the_failure_chain(stanchion):
    done = json.loads(stanchion("run", "order.yaml", "--input", "count=2", "--json").stdout)
    assert (done["state"], done["logs"][0]["message"]) == ("SUCCESS", "Reserved 2 of A-1")
    failed = json.loads(stanchion("run", "order.yaml", "--input", "count=11", "--json").stdout)
    assert (failed["error"]["code"], len(failed["taskRuns"][0]["attempts"])) == ("OUT_OF_STOCK", 1)


def test_it_is_in_the_schema_and_broken_ones_are_not(stanchion):
    definitions = json.loads(stanchion("schema").stdout)["$defs"]
    assert definitions["Reserve"]["properties"]["itemCount"]["description"] == "How many."
    assert not {"Gone", "Dated"} & definitions.keys()


def test_a_broken_action_refuses_only_its_own_tasks(stanchion, tmp_path):
    (tmp_path / "flow.yaml").write_text("""id: f
tasks:
  - {id: a, type: Gone}
  - {id: b, type: Plain}
  - {id: c, type: Dated}
  - {id: d, type: Reserv}
  - {id: e, type: Log, message: built in}
""")
    refused = stanchion("validate", "flow.yaml")
    causes = ["No module named 'gone'", "not a subclass of Action", "cannot have the type", "mean 'Reserve'?"]
    lines = [line for line in refused.stderr.splitlines() if "flow.yaml:" in line]
    assert refused.returncode == 2
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4


def test_its_credentials_are_masked_and_never_stored_in_clear(stanchion, tmp_path):
    (tmp_path / "flow.yaml").write_text("id: f\ntasks: [{id: a, type: Locked, pin: plum-4711}]")
    done = stanchion("run", "flow.yaml", "--json")
    assert (done.returncode, "plum-4711" in done.stdout) == (0, False)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert stored
    assert b"plum-4711" not in stored

import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from stanchion.errors import Refusal
from stanchion.server import pages
from stanchion.server.serving import serving
from stanchion.settings import Settings

from support.sample_flows import BROKEN, UPLOAD
from support.server import PASSWORD, Server, ok

STANCHION = str(Path(sys.executable).with_name("stanchion"))


def test_sigterm_lets_an_attempt_finish_and_the_next_start_carries_on(tmp_path):
    began, release = tmp_path / "began", tmp_path / "release"
    flow = f"""
        id: slow
        tasks:
          - {{id: work, type: Shell, commands: ["echo >> {began}; until [ -e {release} ]; do sleep 0.02; done"]}}
          - {{id: more, type: Shell, commands: ["true"]}}
    """
    printed = subprocess.check_output([STANCHION, "token", "create", "--role", "admin"], text=True)
    assert re.fullmatch(r"stn_\S+\n", printed)
    process = subprocess.Popen([STANCHION, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
    with process, ThreadPoolExecutor() as pool:
        try:
            url = process.stdout.readline().split()[-1]
            assert f"{url}/sign-in#" in process.stdout.readline()
            options = {"headers": {"Authorization": f"Bearer {printed.strip()}"}, "trust_env": False}
            ok(httpx.post(f"{url}/api/v1/flows", content=flow, **options))
            waiting = pool.submit(httpx.post, f"{url}/api/v1/executions/default/slow?wait=true", **options)
            while not began.exists():
                time.sleep(0.02)
            process.send_signal(signal.SIGTERM)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            release.touch()
            assert process.wait(10) == 0
            assert (waiting.result().status_code, "stopping" in waiting.result().text) == (503, True)
        finally:
            process.kill()

    with Server() as server:
        (execution,) = ok(server.api.get("/executions"))["items"]
        assert ok(server.api.get(f"/executions/{execution['id']}?wait=true"))["state"] == "SUCCESS"
    assert began.read_text() == "\n"


async def test_a_port_that_is_taken_is_named(server):
    with pytest.raises(Refusal, match=f"port {server.port}: Address already in use"):
        async with serving(server.settings, port=server.port):
            pass


def test_the_console_is_served_for_every_other_path(server, monkeypatch, tmp_path):
    folder = tmp_path / "console"
    (folder / "assets").mkdir(parents=True)
    (folder / "index.html").write_text("<title>page</title>")
    (folder / "assets" / "app.js").write_text("let a;" * 1000)
    (tmp_path / "private.txt").write_text("private")
    monkeypatch.setattr(pages, "FOLDER", folder)
    client = server.client()

    for path in ("/", "/sign-in", "/flows/shop.eu/hello", "/executions/1", "/%2e%2e/private.txt", "/healthy"):
        page = client.get(server.url + path)
        assert (page.text, page.headers["cache-control"]) == ("<title>page</title>", "no-cache"), path
        assert "default-src 'self'" in page.headers["content-security-policy"]
    script = client.get(f"{server.url}/assets/app.js")
    assert (script.headers["content-encoding"], "javascript" in script.headers["content-type"]) == (
        "gzip",
        True,
    )
    for path in ("/assets/gone.js", "/api/v1/nothing", "/api/v2"):
        assert client.get(server.url + path).json()["status"] == 404


def test_on_postgresql_with_a_standby_and_an_outage(postgres, monkeypatch):
    monkeypatch.setenv("STANCHION_DATABASE_URL", postgres.new_database())
    with Server() as server, Server() as standby:

        def health(each):
            response = each.api.get(f"{each.url}/health")
            return response.status_code, response.json()["status"]

        assert [health(server), health(standby)] == [(200, "active"), (200, "standby")]
        lead = server.add_user("lead", "admin", "shop", "lead@example.com", PASSWORD)
        failed = server.run(BROKEN)["id"]
        skip = {"task": "charge", "output": {"receipt": "\0"}, "reason": "\0"}
        assert ok(lead.post(f"/executions/{failed}/skip?wait=true", json=skip))["state"] == "SUCCESS"
        server.save(UPLOAD)
        done = ok(lead.post("/executions/shop/upload?wait=true", files={"report": ("a", b"text")}))
        assert standby.api.get("/files", params={"uri": done["inputs"]["report"]}).text == "text"
        assert len(ok(lead.get("/audit"))["items"]) == 5
        for name, status in (("lead", 200), ("le\0ad", 400)):
            credentials, headers = {"name": name, "password": PASSWORD}, {"X-Requested-With": "test"}
            assert standby.client().post("/sign-in", json=credentials, headers=headers).status_code == status

        postgres.stop()
        try:
            assert (health(server), lead.get("/flows").status_code) == ((503, "stalled"), 503)
        finally:
            postgres.start()
        while lead.get("/flows").status_code != 200:
            time.sleep(0.05)


def test_the_docs_list_every_setting():
    page = (Path(__file__).parents[3] / "docs" / "server.md").read_text()
    listed = re.findall(r"^\| `STANCHION_(\w+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.__struct_fields__)

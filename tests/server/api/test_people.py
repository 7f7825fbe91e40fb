import time

import pytest

from stanchion.errors import Refusal
from stanchion.server import accounts

from support.sample_flows import BROKEN
from support.server import PASSWORD, Server, ok


def browser(server):
    client = server.client()
    client.headers["X-Requested-With"] = "test"
    return client


def signed_in(server, name, password=PASSWORD):
    client = browser(server)
    ok(client.post("/sign-in", json={"name": name, "password": password}))
    return client


def test_the_first_link_works_once_and_is_offered_until_there_is_a_password():
    with Server() as server:
        stale = server.sign_in_link.partition("#")[2]
    with Server() as server:
        address, _, token = server.sign_in_link.partition("#")
        client = browser(server)
        assert address == f"http://localhost:{server.port}/sign-in"
        assert client.post("/sign-in", json={"name": "admin", "password": ""}).status_code == 401
        assert client.post("/sign-in/link", json={"token": stale}).status_code == 401
        assert server.client(token).get("/me").status_code == 401

        assert ok(client.post("/sign-in/link", json={"token": token}))["shouldSetPassword"]
        assert browser(server).post("/sign-in/link", json={"token": token}).status_code == 401
        assert "at least 10" in client.put("/me/password", json={"password": "short"}).text
        assert not ok(client.put("/me/password", json={"password": PASSWORD}))["shouldSetPassword"]
        assert ok(client.get("/me"))["grants"] == [{"role": "admin", "namespace": ""}]
    with Server() as server:
        assert server.sign_in_link is None
        assert ok(signed_in(server, "Admin").get("/me"))["name"] == "admin"


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(server):
    server.add_user("oncall", "viewer", email="oncall@example.com", password=PASSWORD)
    here, elsewhere = signed_in(server, "oncall"), signed_in(server, "oncall@example.com")
    composed, decomposed = "caf\u00e9 au lait, twice", "cafe\u0301 au lait, twice"

    assert here.put("/me/password", json={"password": composed}).status_code == 403
    ok(here.put("/me/password", json={"current": PASSWORD, "password": composed}))

    assert [each.get("/me").status_code for each in (here, elsewhere)] == [200, 401]
    signed_in(server, "oncall", decomposed)
    cookies = dict(here.cookies)
    ok(here.post("/sign-out"))
    here.cookies.update(cookies)
    assert here.get("/me").status_code == 401


def test_the_cookie_is_safe_and_no_credential_is_stored():
    with Server(url="https://flows.example.com") as server:
        server.add_user("oncall", "viewer", password=PASSWORD)
        response = browser(server).post("/sign-in", json={"name": "oncall", "password": PASSWORD})
        cookie = response.headers["set-cookie"]
        assert all(flag in cookie for flag in ("HttpOnly", "Secure", "SameSite=lax"))
        stored = b"".join(file.read_bytes() for file in server.settings.data_folder.glob("stanchion.db*"))
        session = cookie.partition("=")[2].partition(";")[0]
        assert b"$argon2id$" in stored
        assert [each for each in (PASSWORD, server.admin_token, session) if each.encode() in stored] == []


def test_another_site_cannot_use_the_cookie(server):
    server.add_user("oncall", "operator", password=PASSWORD)
    path, client = f"/executions/{server.run(BROKEN)['id']}/restart", signed_in(server, "oncall")

    assert client.post(path, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    del client.headers["X-Requested-With"]
    assert "X-Requested-With" in client.post(path).json()["message"]
    assert client.post("/sign-in", json={"name": "oncall", "password": PASSWORD}).status_code == 403
    assert (
        "access-control-allow-origin" not in client.options(path, headers={"Origin": "http://a.test"}).headers
    )
    assert ok(client.get(path.removesuffix("/restart")))["activity"] == []
    ok(client.post(path, headers={"X-Requested-With": "x", "Sec-Fetch-Site": "same-origin"}))


def test_only_the_servers_own_names_are_accepted_as_host():
    with Server(url="https://flows.example.com", allowed_hosts="app, *.internal") as server:
        ours = ["localhost:1", "[::1]:80", "10.0.0.7", "FLOWS.example.com", "app:8080", "a.internal"]
        foreign = ["other.test", "localhost.other.test", "flows.example.com.other.test", "[", "internal"]
        statuses = [server.api.get("/me", headers={"Host": host}).status_code for host in ours + foreign]
        assert statuses == [200] * len(ours) + [400] * len(foreign)


def test_sign_in_is_throttled_without_locking_others_out(server):
    server.add_user("oncall", "viewer", email="oncall@example.com", password=PASSWORD)
    client = browser(server)

    def attempt(name, password, **headers):
        return client.post("/sign-in", json={"name": name, "password": password}, headers=headers)

    assert [attempt("oncall", PASSWORD).status_code for _ in range(6)] == [200] * 6
    assert [attempt("oncall", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert 0 < int(attempt("oncall@example.com", PASSWORD).headers["retry-after"]) <= 300
    assert attempt("oncall", PASSWORD, **{"X-Forwarded-For": "192.0.2.1"}).status_code == 200
    assert [attempt(f"guess{n}", "wrong").status_code for n in range(21)] == [401] * 20 + [429]
    assert "guess" not in server.api.get("/audit").text


def test_the_throttle_forgets_after_its_window(monkeypatch):
    throttle, now = accounts.Throttle(), time.monotonic()
    throttle.charge({"key": 1})
    with pytest.raises(Refusal, match="try again in 300 seconds"):
        throttle.charge({"key": 1})
    monkeypatch.setattr(time, "monotonic", lambda: now + 301)
    throttle.charge({"key": 1})


def test_a_users_token_follows_their_roles(server, api):
    server.add_user("dev", "editor", "shop", password=PASSWORD)
    session = signed_in(server, "dev")
    assert session.post("/tokens", json={"role": "admin"}).status_code == 403
    assert session.post("/tokens", json={"role": "viewer", "service": True}).status_code == 403
    created = ok(session.post("/tokens", json={"name": "laptop", "role": "operator"}))
    client = server.client(created["token"])

    assert ok(client.get("/me"))["grants"] == [{"role": "operator", "namespace": "shop"}]
    assert {each["user"] for each in ok(session.get("/tokens"))} == {"dev"}
    assert created["token"] not in api.get("/tokens").text
    assert session.delete(f"/tokens/{ok(api.get('/tokens'))[0]['id']}").status_code == 404
    ok(api.patch("/users/dev", json={"grants": [{"role": "viewer"}]}))
    assert ok(client.get("/me"))["grants"] == [{"role": "viewer", "namespace": ""}]
    ok(api.patch("/users/dev", json={"disabled": True}))
    assert [each.get("/me").status_code for each in (client, session)] == [401, 401]
    ok(api.patch("/users/dev", json={"disabled": False}))
    ok(session.delete(f"/tokens/{created['id']}"))
    assert client.get("/me").status_code == 401
    expired = ok(api.post("/tokens", json={"role": "viewer", "expiresIn": 1e-6}))
    assert server.client(expired["token"]).get("/me").status_code == 401


def test_users_are_checked_and_an_admin_cannot_lock_themselves_out(server, api):
    boss = server.add_user("boss", "admin", email="boss@example.com")
    for user, status, cause in [
        ({"name": "Boss"}, 409, "already a user"),
        ({"name": "boss@example.com"}, 422, "cannot name a user"),
        ({"name": "twin", "email": "BOSS@example.com"}, 409, "address of the user 'boss'"),
        ({"name": "twin", "grants": [{"role": "viewer", "namespace": "shop.*"}]}, 422, "not a namespace"),
    ]:
        response = api.post("/users", json=user)
        assert (response.status_code, cause in response.text) == (status, True)
    assert [each["name"] for each in ok(api.get("/users"))] == ["admin", "boss"]

    assert boss.delete("/users/boss").status_code == 409
    assert boss.patch("/users/boss", json={"grants": []}).status_code == 409
    ok(api.delete("/users/boss"))
    ok(api.post("/users", json={"name": "boss", "grants": [{"role": "admin"}]}))
    assert boss.get("/me").status_code == 401


def test_the_audit_log_says_who_did_what_and_why(server, api):
    oncall, failed = server.add_user("oncall", "operator"), server.run(BROKEN)["id"]
    ok(api.put("/secrets/KEY", json={"value": "hunter2hunter2"}))
    skip = {"task": "charge", "output": {"receipt": 1}, "reason": "paid\0 by hand"}
    assert oncall.post(f"/executions/{failed}/skip", json={"task": "first"}).status_code == 409
    ok(oncall.post(f"/executions/{failed}/skip", json=skip))

    first = ok(api.get("/audit?limit=2"))
    second = ok(api.get("/audit", params={"limit": 2, "cursor": first["next"]}))
    assert [
        (e["actor"], e["action"], e["target"], e["detail"]) for e in first["items"] + second["items"]
    ] == [
        ("oncall", "execution.skip", failed, "charge: paid by hand"),
        ("token:admin", "secret.set", "KEY", None),
        ("token:admin", "execution.start", failed, "broken"),
        ("token:admin", "flow.save", "broken", "revision 1"),
    ]

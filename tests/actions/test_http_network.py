"""Lost connections, redirects, TLS, proxies and blocked destinations."""

import base64

import pytest

from stanchion.actions.http.client import Client
from stanchion.actions.http.destinations import Destinations
from stanchion.actions.http.messages import Request
from stanchion.errors import Failure
from stanchion.settings import Settings

from support.bench import IF_TRANSIENT, UNLESS_PERMANENT, Bench
from support.service import Reply, Service, unused_port


def http(uri, **keys):
    return {"type": "Http", "uri": uri, **keys}


def redirect(status, location):
    return Reply(status, headers={"Location": location})


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_a_request_is_never_resent_on_a_reused_connection(bench, service, method):
    service.script("/b", Reply(drop=True), Reply())
    result = await bench.run(http(service.url + "/a"), http(service.url + "/b", method=method))
    assert (result.code, len(service.calls("/b"))) == ("NETWORK_DROPPED", 1)


async def test_a_connection_is_reused_until_the_server_hangs_up_unnoticed(service):
    client, write = Client(Settings()), Request(method="POST", url=service.url + "/a")
    await client.send(write)
    await client.send(write)
    service.close_connections()  # The loop gets no turn in which to see it.
    assert (await client.send(write)).status == 200
    await client.aclose()
    first, second, third = [call.port for call in service.calls("/a")]
    assert first == second != third


@pytest.mark.parametrize(("method", "calls"), [("GET", 2), ("POST", 1)])
async def test_transient_repeats_a_dropped_read_but_not_a_dropped_write(bench, service, method, calls):
    service.script("/a", Reply(drop=True))
    await bench.run(http(service.url + "/a", method=method, retry=IF_TRANSIENT))
    assert len(service.calls("/a")) == calls


async def test_a_write_that_was_never_sent_is_retried(bench):
    result = await bench.run(http(f"http://127.0.0.1:{unused_port()}/", method="POST", retry=IF_TRANSIENT))
    assert (result.code, result.attempts) == ("NETWORK_UNREACHABLE", 2)
    assert "refused" in result.error.message


async def test_a_body_that_is_cut_short_is_a_dropped_connection(bench, service):
    service.script("/a", Reply(body="half", headers={"Content-Length": 100, "Connection": "close"}))
    assert (await bench.run(http(service.url + "/a"))).code == "NETWORK_DROPPED"


@pytest.mark.parametrize("options", [{"readTimeout": "50ms"}, {"timeout": {"readIdleTimeout": "50ms"}}])
async def test_silence_times_out(bench, service, options):
    service.script("/a", Reply(hang=True))
    assert (await bench.run(http(service.url + "/a", options=options))).code == "TIMEOUT"


@pytest.mark.parametrize(
    ("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"[1]")]
)
async def test_a_redirect_within_the_origin_keeps_the_headers(bench, service, status, method, body):
    service.script("/a", redirect(status, "b/c%2Fd"))
    await bench.run(http(service.url + "/a", method="POST", json=[1], headers={"X-Team": "ops"}))
    (call,) = service.calls("/b/c%2Fd")
    assert (call.method, call.body, call.headers["X-Team"]) == (method, body, "ops")


async def test_a_redirect_to_another_origin_drops_headers_and_credentials(bench, service):
    with Service() as other:
        service.script("/a", redirect(307, other.url + "/b"))
        keys = {"headers": {"X-Team": "ops"}, "options": {"auth": {"type": "BEARER", "token": "t0k3n-1"}}}
        await bench.run(http(service.url + "/a", method="POST", json=[1], **keys))
    (call,) = other.calls("/b")
    assert (call.json, call.headers["Content-Type"]) == ([1], "application/json")
    assert not {"x-team", "authorization", "idempotency-key"} & set(map(str.lower, call.headers))


async def test_redirects_can_be_left_alone_and_cannot_go_on_for_ever(bench, service):
    service.script("/a", redirect(302, "/a"))
    service.script("/b", redirect(302, "file:///nowhere"))
    assert (await bench.run(http(service.url + "/a", options={"followRedirects": False}))).outputs[
        "code"
    ] == 302
    assert (await bench.run(http(service.url + "/a"))).code == "TOO_MANY_REDIRECTS"
    assert (await bench.run(http(service.url + "/b"))).code == "INVALID_RESPONSE"


async def test_a_write_is_not_repeated_because_of_where_it_redirects(bench, service):
    service.script("/a", redirect(303, f"http://127.0.0.1:{unused_port()}/"))
    service.script("/b", redirect(303, "/receipt"))
    service.script("/receipt", Reply(503))
    for path, code in [("/a", "NETWORK_DROPPED"), ("/b", "HTTP_503")]:
        result = await bench.run(http(service.url + path, method="POST", retry=IF_TRANSIENT))
        assert (result.code, len(service.calls(path))) == (code, 1)


async def test_an_unknown_certificate_is_refused_even_after_a_lenient_task(bench, authority):
    with Service(tls=authority.server_context) as secure:
        lenient = http(secure.url + "/a", options={"ssl": {"insecureTrustAllCertificates": True}})
        result = await bench.run(lenient, http(secure.url + "/a"))
    assert (result.code, len(secure.calls("/a"))) == ("TLS_ERROR", 1)


async def test_a_private_authority_can_be_trusted(bench, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority.file)
    with Service(tls=authority.server_context) as secure:
        assert (await bench.run(http(secure.url + "/a"), http(secure.url + "/a"))).outputs["code"] == 200


async def test_a_proxy_gets_the_request_and_its_own_login(bench, service):
    target = f"http://127.0.0.1:{unused_port()}/a"
    proxy = {"address": "127.0.0.1", "port": service.port, "username": "ann", "password": "p@ss/word"}
    await bench.run(http(target, options={"proxy": proxy}))
    (call,) = service.calls("/a")
    assert call.target == target
    assert call.headers["Proxy-Authorization"] == "Basic " + base64.b64encode(b"ann:p@ss/word").decode()


@pytest.mark.parametrize(
    ("settings", "host", "code"),
    [
        ({"http_deny": "127.0.0.0/8, ::1"}, "127.0.0.1", "DESTINATION_BLOCKED"),
        ({"http_deny": "127.0.0.0/8, ::1"}, "localhost", "DESTINATION_BLOCKED"),
        ({"http_deny": "LocalHost"}, "localhost", "DESTINATION_BLOCKED"),
        ({"http_allow": "localhost"}, "127.0.0.1", "DESTINATION_BLOCKED"),
        ({"http_deny": "not a host"}, "127.0.0.1", "DESTINATION_BLOCKED"),
        ({"http_allow": "localhost"}, "localhost", None),
        ({"http_allow": "127.0.0.1"}, "localhost", None),
    ],
)
async def test_the_address_that_is_connected_to_is_checked(tmp_path, service, settings, host, code):
    async with Bench(tmp_path, **settings) as bench:
        result = await bench.run(http(f"http://{host}:{service.port}/a", retry=UNLESS_PERMANENT))
    assert (result.code, result.attempts, len(service.calls("/a"))) == (code, 1, int(code is None))


async def test_a_redirect_or_a_proxy_does_not_get_round_the_check(tmp_path, service):
    denied = f"http://localhost:{service.port}/b"
    service.script("/a", redirect(302, denied))
    async with Bench(tmp_path, http_deny="localhost") as bench:
        redirected = await bench.run(http(service.url + "/a"))
        proxied = await bench.run(
            http(denied, options={"proxy": {"address": "127.0.0.1", "port": service.port}})
        )
    assert redirected.code == proxied.code == "DESTINATION_BLOCKED"
    assert service.calls("/b") == []


# The cases below only ask the policy; no request is made.


@pytest.mark.parametrize(
    "address",
    [
        "169.254.7.7",
        "::ffff:169.254.7.7",
        "::ffff:a9fe:707",
        "64:ff9b::a9fe:707",
        "fe80::1%eth0",
        "0xa9fe0707",
    ],
)
@pytest.mark.parametrize("allow", ["", "0.0.0.0/0,::/0", "api.example"])
def test_link_local_addresses_are_denied_by_default(address, allow):
    assert "link-local" in Destinations(Settings(http_allow=allow)).objection("api.example", address)


@pytest.mark.parametrize(
    ("allow", "deny", "address", "is_open"),
    [
        ("", "", "10.1.2.3", True),
        ("169.254.7.7", "", "169.254.7.7", True),
        ("10.1.2.3", "10.0.0.0/8", "10.1.2.3", True),
        ("10.0.0.0/8", "10.1.2.3", "10.1.2.3", False),
        ("10.0.0.0/8", "10.0.0.0/8", "10.1.2.3", False),
        ("api.example", "10.0.0.0/8", "10.1.2.3", True),
        ("10.1.2.3", "api.example.", "10.1.2.3", False),
        ("10.0.0.0/8", "", "192.0.2.1", False),
        ("", "127.0.0.0/8", "::ffff:127.0.0.1", False),
        ("", "127.0.0.0/8", "0.0.0.0", False),
    ],
)
def test_the_narrowest_entry_decides(allow, deny, address, is_open):
    objection = Destinations(Settings(http_allow=allow, http_deny=deny)).objection("api.example", address)
    assert (objection is None) == is_open


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "http://api.example", "api.example:443", "*.example"])
def test_an_entry_that_could_match_nothing_is_named(entry):
    with pytest.raises(Failure, match="STANCHION_HTTP_DENY has"):
        Destinations(Settings(http_deny=entry))

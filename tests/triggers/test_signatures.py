import base64
import hmac

import pytest

from stanchion.flow.triggers import Signature
from stanchion.server.signatures import BadSignature, signing_key, verify

SECRET, BODY, NOW = "otter-91c2", '{"name": "Zoë {timestamp}"}'.encode(), 1_900_000_000
STANDARD_SECRET = "whsec_" + base64.b64encode(SECRET.encode()).decode()


def mac(before, algorithm="sha256"):
    return hmac.digest(SECRET.encode(), before.encode() + BODY, algorithm)


def text(digest):
    return base64.b64encode(digest).decode()


CASES = {
    "github": ({"preset": "github"}, {"x-hub-signature-256": f"sha256={mac('').hex()}"}),
    "stripe": ({"preset": "stripe"}, {"stripe-signature": f"t={NOW},v1=00,v1={mac(f'{NOW}.').hex()},v0=00"}),
    "standard": (
        {"preset": "standard", "secret": STANDARD_SECRET},
        {
            "webhook-id": "m1",
            "webhook-timestamp": NOW,
            "webhook-signature": f"v1,AA== v1,{text(mac(f'm1.{NOW}.'))}",
        },
    ),
    "base64": (
        {"header": "X-Mac", "encoding": "base64", "algorithm": "sha512"},
        {"x-mac": text(mac("", "sha512"))},
    ),
    "timed": (
        {
            "header": "X-Mac",
            "prefix": "v0=",
            "timestamp_header": "X-At",
            "signed_text": "v0:{timestamp}:{body}",
        },
        {"x-mac": f"v0={mac(f'v0:{NOW}:').hex().upper()}", "x-at": NOW},
    ),
}


def check(keys, headers, body=BODY, now=NOW):
    signature = Signature(**{"secret": SECRET, **keys})
    listed = {name: [str(value)] for name, value in headers.items()}
    verify(signature, signing_key(signature, signature.secret), listed, body, now)


@pytest.mark.parametrize(("keys", "headers"), CASES.values(), ids=CASES)
def test_only_the_signed_body_passes(keys, headers):
    check(keys, headers)
    with pytest.raises(BadSignature, match="does not match"):
        check(keys, headers, BODY + b" ")
    for name in headers:
        with pytest.raises(BadSignature, match="is missing"):
            check(keys, {other: value for other, value in headers.items() if other != name})
        with pytest.raises(BadSignature, match="does not match"):
            check(keys, {**headers, name: "é"})


@pytest.mark.parametrize("case", ["stripe", "standard", "timed"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_time_window(case, sign):
    keys, headers = CASES[case]
    check(keys, headers, now=NOW + sign * 300)
    check({**keys, "tolerance": "10m"}, headers, now=NOW + sign * 600)
    with pytest.raises(BadSignature, match="more than 5m"):
        check(keys, headers, now=NOW + sign * 301)


def test_only_stripes_v1_scheme_counts():
    with pytest.raises(BadSignature):
        check({"preset": "stripe"}, {"stripe-signature": f"t={NOW},v0={mac(f'{NOW}.').hex()}"})


@pytest.mark.parametrize("secret", ["whsec_", "whsec_é"])
def test_an_unusable_secret_is_refused(secret):
    with pytest.raises(ValueError, match="secret"):
        signing_key(Signature(secret=secret, preset="standard"), secret)

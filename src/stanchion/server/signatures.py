"""Checking the HMAC that a webhook's sender puts on a request."""

import base64
import hmac
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from stanchion.durations import as_words, seconds
from stanchion.flow.triggers import Signature

#: By lower-case name.
Headers = Mapping[str, Sequence[str]]

_TOLERANCE = 300


class BadSignature(Exception):
    """Its message quotes nothing from the request."""


class _Claim(NamedTuple):
    """What a request says of itself. While a secret is being changed it has several signatures."""

    signatures: list[str]
    text: bytes
    timestamp: str | None = None


def _header(headers: Headers, name: str) -> str:
    if not (values := headers.get(name.lower())):
        raise BadSignature(f"the header {name} is missing")
    return values[0].strip()


def _after(prefix: str, parts: list[str]) -> list[str]:
    return [part.removeprefix(prefix) for part in map(str.strip, parts) if part.startswith(prefix)]


def _github(_: Signature, headers: Headers, body: bytes) -> _Claim:
    return _Claim(_after("sha256=", [_header(headers, "X-Hub-Signature-256")]), body)


def _stripe(_: Signature, headers: Headers, body: bytes) -> _Claim:
    parts = _header(headers, "Stripe-Signature").split(",")
    timestamp = next(iter(_after("t=", parts)), "")
    return _Claim(_after("v1=", parts), f"{timestamp}.".encode() + body, timestamp)


def _standard(_: Signature, headers: Headers, body: bytes) -> _Claim:
    message, timestamp, signed = (
        _header(headers, f"webhook-{name}") for name in ("id", "timestamp", "signature")
    )
    return _Claim(_after("v1,", signed.split()), f"{message}.{timestamp}.".encode() + body, timestamp)


def _custom(signature: Signature, headers: Headers, body: bytes) -> _Claim:
    timestamp = _header(headers, signature.timestamp_header) if signature.timestamp_header else None
    pattern = signature.signed_text or ("{body}" if timestamp is None else "{timestamp}.{body}")
    text = body.join(
        part.replace("{timestamp}", timestamp or "").encode() for part in pattern.split("{body}")
    )
    return _Claim(_after(signature.prefix or "", [_header(headers, signature.header or "")]), text, timestamp)


_READERS: dict[str | None, Callable[[Signature, Headers, bytes], _Claim]] = {
    "github": _github,
    "stripe": _stripe,
    "standard": _standard,
    None: _custom,
}


def signing_key(signature: Signature, secret: str) -> bytes:
    """Raises ValueError for a secret that cannot be used."""
    key = secret.encode()
    if signature.preset == "standard":
        try:
            key = base64.b64decode(secret.strip().removeprefix("whsec_") + "==")
        except ValueError:
            raise ValueError("a Standard Webhooks secret is 'whsec_' followed by base64") from None
    if not key:
        raise ValueError("the signature's secret is empty")
    return key


def verify(signature: Signature, key: bytes, headers: Headers, body: bytes, now: float) -> None:
    claim = _READERS[signature.preset](signature, headers, body)
    digest = hmac.digest(key, claim.text, signature.algorithm or "sha256")
    if signature.preset == "standard" or signature.encoding == "base64":
        expected, given = base64.b64encode(digest), claim.signatures
    else:
        expected, given = digest.hex().encode(), [each.lower() for each in claim.signatures]
    if not any(hmac.compare_digest(expected, each.encode()) for each in given):
        raise BadSignature("the signature does not match the body")
    if claim.timestamp is None:
        return
    if not (claim.timestamp.isdecimal() and len(claim.timestamp) < 20):
        raise BadSignature("the time of sending is not in Unix seconds")
    tolerance = _TOLERANCE if signature.tolerance is None else seconds(signature.tolerance)
    if abs(now - int(claim.timestamp)) > tolerance:
        raise BadSignature(f"the time of sending is more than {as_words(tolerance)} from now")

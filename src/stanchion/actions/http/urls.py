"""Turns text into the URL that is sent."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, urlencode, urlsplit

from yarl import URL

from stanchion.errors import Failure

# What cannot stand in a path or query: a stray %, or anything beyond RFC 3986 and the brackets of `a[0]=`.
_NEEDS_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})|[^\w%/?:@!$&'()*+,;=.~\[\]-]", re.ASCII)


def request_url(text: str, query: Sequence[tuple[str, str]] = ()) -> URL:
    """Escapes that are already there stay as they are. The username, password and fragment are left out."""
    try:
        parts = urlsplit(text.strip())
        origin = _origin(parts.scheme, parts.netloc.rpartition("@")[2])
    except ValueError as error:
        raise Failure("INVALID_REQUEST", f"'{text}' is not a valid URL: {error}") from None
    queries = filter(None, (parts.query, urlencode(query, quote_via=quote) if query else ""))
    target = f"{parts.path or '/'}?{'&'.join(queries)}"
    escaped = _NEEDS_ESCAPE.sub(lambda match: quote(match[0], errors="surrogateescape"), target)
    return URL(f"{origin}{escaped}", encoded=True)


@lru_cache(maxsize=1024)
def _origin(scheme: str, authority: str) -> str:
    parts = urlsplit(f"//{authority}")
    if scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must start with http:// or https:// and a host")
    parts.hostname.encode("idna")  # The resolver would raise on an empty or overlong label.
    return str(URL.build(scheme=scheme, host=parts.hostname, port=parts.port))


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)

"""Which hosts and addresses a request may go to."""

import re
import socket
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from stanchion.errors import Failure
from stanchion.settings import Settings

Address = IPv4Address | IPv6Address

_HOST_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_NAT64 = IPv6Network("64:ff9b::/96")
_NO_MATCH = -1


class Destinations:
    """The narrowest entry that matches decides, and a tie denies. A name is as narrow as one address."""

    def __init__(self, settings: Settings) -> None:
        self._allowed = _Entries("STANCHION_HTTP_ALLOW", settings.http_allow)
        self._denied = _Entries("STANCHION_HTTP_DENY", settings.http_deny)

    def name_objection(self, host: str) -> str | None:
        """Why `host` is blocked wherever it leads, so that it need not be looked up."""
        if literal_address(host) is None and (self._denied.has_name(host) or not self._allowed.networks):
            return self.objection(host)
        return None

    def objection(self, host: str, resolved: str | None = None) -> str | None:
        """Why `host` is blocked, or None. Behind a proxy, what it resolves to is not known."""
        address = literal_address(resolved or host)
        shown = host if resolved in (None, host) else f"{host} ({resolved})"
        allowed, denied = self._allowed.match(host, address), self._denied.match(host, address)
        if self._denied.has_name(host) or _NO_MATCH < denied >= allowed:
            return f"{shown} is in STANCHION_HTTP_DENY"
        if address and address.is_link_local and not self._allowed.opens_link_local(address):
            return f"{shown} is link-local, and that address is not in STANCHION_HTTP_ALLOW"
        if allowed == _NO_MATCH and (self._allowed.names or self._allowed.networks):
            return f"{shown} is not in STANCHION_HTTP_ALLOW"
        return None


class _Entries:
    def __init__(self, variable: str, text: str) -> None:
        self.names: set[str] = set()
        self.networks: list[IPv4Network | IPv6Network] = []
        for entry in filter(None, map(str.strip, text.split(","))):
            try:
                self._add(entry)
            except ValueError:
                problem = f"{variable} has '{entry}', which is not a host name, an address or a CIDR range"
                raise Failure("DESTINATION_BLOCKED", problem) from None

    def _add(self, entry: str) -> None:
        name = _plain(entry.encode("idna").decode())
        if "/" in entry:
            self.networks.append(ip_network(entry, strict=False))
        elif address := literal_address(entry.strip("[]")):
            self.networks.append(ip_network(address))
        elif _HOST_NAME.fullmatch(name):
            self.names.add(name)
        else:
            raise ValueError(entry)

    def has_name(self, host: str) -> bool:
        return _plain(host) in self.names

    def match(self, host: str, address: Address | None) -> int:
        """The prefix length of the narrowest matching entry."""
        if self.has_name(host):
            return address.max_prefixlen if address else 0
        return max((net.prefixlen for net in self.networks if address and address in net), default=_NO_MATCH)

    def opens_link_local(self, address: Address) -> bool:
        """Neither a name, whose DNS someone else may control, nor a range such as 0.0.0.0/0 does."""
        return any(address in network and network.is_link_local for network in self.networks)


def _plain(host: str) -> str:
    return host.lower().rstrip(".")


@lru_cache(maxsize=1024)
def literal_address(text: str) -> Address | None:
    """Where packets for an address go, however it is spelled. None for a name."""
    address: Address | None = None
    with suppress(OSError, ValueError):
        # inet_aton also reads the octal, hexadecimal and short forms that resolvers accept.
        address = ip_address(text.partition("%")[0] if ":" in text else socket.inet_aton(_plain(text)))
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or translated or address
    if address and address.is_unspecified:
        return ip_address("127.0.0.1" if address.version == 4 else "::1")
    return address

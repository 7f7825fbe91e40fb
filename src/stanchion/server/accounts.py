"""Passwords and sign-in links, for the API and the command line alike."""

import math
import time
import unicodedata
from collections import OrderedDict
from collections.abc import Mapping
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from argon2.profiles import RFC_9106_LOW_MEMORY

from stanchion.errors import Refusal
from stanchion.settings import Settings
from stanchion.store.database import Database
from stanchion.store.people import UNLIMITED, People, Tokens

FIRST_USER = "admin"
SHORTEST_PASSWORD = 10
LINK_LIFETIME = 86_400

_hasher = PasswordHasher.from_parameters(RFC_9106_LOW_MEMORY)


def _as_typed_anywhere(password: str) -> str:
    return unicodedata.normalize("NFKC", password)


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise Refusal(f"a password needs at least {SHORTEST_PASSWORD} characters")
    return _hasher.hash(_as_typed_anywhere(password))


@cache
def _decoy() -> str:
    return _hasher.hash("")


def is_password(password: str, password_hash: str | None) -> bool:
    """It takes as long without a hash, so that its time does not tell which users exist."""
    try:
        return _hasher.verify(password_hash or _decoy(), _as_typed_anywhere(password)) and bool(password_hash)
    except VerificationError:
        return False


def sign_in_link(database: Database, settings: Settings, name: str) -> str:
    """It signs the user in once, and replaces their earlier links. A browser sends no server what follows `#`."""
    tokens = Tokens(database)
    with database.transaction():
        for earlier in tokens.all("link"):
            if earlier.holder == name:
                tokens.revoke(earlier.id)
        return f"{settings.base_url}/sign-in#{tokens.issue('link', name, lifetime=LINK_LIFETIME)[1]}"


def first_sign_in_link(database: Database, settings: Settings) -> str | None:
    """A link for the first admin, for as long as nobody has a password."""
    people = People(database)
    with database.transaction():
        database.serialize("first user")
        users = people.all() or [people.add(FIRST_USER, grants=[UNLIMITED])]
        if any(user.password_hash for user in users):
            return None
        first = people.find(FIRST_USER)
        return sign_in_link(database, settings, first.name) if first and not first.disabled else None


class Throttled(Refusal):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many failed attempts to sign in; try again in {seconds} seconds")
        self.seconds = seconds


class Throttle:
    """Counts failed attempts under several keys, each with its own limit."""

    WINDOW = 300

    def __init__(self) -> None:
        #: Oldest last failure first.
        self._failures: OrderedDict[object, list[float]] = OrderedDict()

    def charge(self, limits: Mapping[object, int]) -> None:
        """Counts an attempt as failed before it is checked, or many at once would all get through."""
        now = time.monotonic()
        while self._failures and next(iter(self._failures.values()))[-1] < now - self.WINDOW:
            self._failures.popitem(last=False)
        recent = {key: [at for at in self._failures.get(key, ()) if at > now - self.WINDOW] for key in limits}
        if full := [times[0] for key, times in recent.items() if len(times) >= limits[key]]:
            raise Throttled(math.ceil(max(full) + self.WINDOW - now))
        for key, times in recent.items():
            self._failures[key] = [*times, now]
            self._failures.move_to_end(key)

    def refund(self, limits: Mapping[object, int]) -> None:
        for key in limits:
            if times := self._failures.pop(key, [])[:-1]:
                self._failures[key] = times

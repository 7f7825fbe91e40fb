"""Changing the stored secrets."""

import re

from stanchion.errors import NotFound, Refusal
from stanchion.store import Store


def set_secret(store: Store, name: str, value: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise Refusal(f"{name!r} cannot name a secret: use up to 100 letters, digits, '_', '.' and '-'")
    store.secrets.put(name, value)


def delete_secret(store: Store, name: str) -> None:
    if not store.secrets.delete(name):
        raise NotFound(f"there is no secret '{name}'")

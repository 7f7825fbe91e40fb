"""The Email action."""

from stanchion.actions.email.action import Email

__all__ = ["Email"]

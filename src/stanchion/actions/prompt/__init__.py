"""The Prompt action."""

from stanchion.actions.prompt.action import Prompt

__all__ = ["Prompt"]

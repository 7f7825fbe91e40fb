"""What an execution can be told: by an operator, by a child, or by its flow's concurrency limit.

Messages wait in the store's inbox, so this is a stored format too.
"""

from typing import Any

import msgspec

from stanchion.core.errors import Error
from stanchion.core.state import FlowRef, Person


class Message(msgspec.Struct, tag=True, kw_only=True, omit_defaults=True, frozen=True):
    pass


class Command(Message, kw_only=True, frozen=True):
    #: None when a parent execution sends it.
    by: Person | None = None
    reason: str | None = None
    #: Lets the sender find out whether another process carried it out.
    id: str | None = None


class Target(msgspec.Struct, frozen=True, omit_defaults=True):
    """A task, and in a loop which of its runs."""

    task: str | None = None
    #: Loop values or indexes; the last is the innermost loop's.
    values: list[str] = []
    indexes: list[int] = []


class Kill(Command, kw_only=True, frozen=True):
    #: Stop cleanup too. An operator's second kill means this.
    abort: bool = False


class Restart(Command, kw_only=True, frozen=True):
    flow: FlowRef | None = None


class Skip(Command, kw_only=True, frozen=True):
    target: Target
    output: Any = None


class Release(Command, kw_only=True, frozen=True):
    """Ends a hold: the task is tried again, or its failure goes on its way."""

    target: Target
    retry: bool


class Resume(Command, kw_only=True, frozen=True):
    target: Target
    inputs: dict[str, Any]


#: In the activity log, this parts a signal's name from the reason for sending it.
BEFORE_REASON = " — "


class SendSignal(Command, kw_only=True, frozen=True):
    name: str
    data: Any = None


class Answer(Command, kw_only=True, frozen=True):
    target: Target
    approved: bool
    #: Whether `by` has proved who they are, as on a server.
    verified: bool = False


class AddComment(Command, kw_only=True, frozen=True):
    pass


class ChildReport(Message, kw_only=True, frozen=True):
    """A child has paused, gone on, or ended."""

    run: int
    #: The execution that the parent started, and the one that is reporting: a retry of it, perhaps.
    started: str
    execution: str
    state: str
    at: float
    outputs: dict[str, Any] | None = None
    error: Error | None = None
    #: The child ended well, but what the parent asked of it could not be rendered.
    unreadable: bool = False
    secrets: list[str] = []


class Admission(Message, kw_only=True, frozen=True):
    """The execution may begin; or, with `state`, it ends without running anything."""

    state: str | None = None
    error: Error | None = None


AnyMessage = (
    Kill | Restart | Skip | Release | Resume | SendSignal | Answer | AddComment | ChildReport | Admission
)

"""The two ways in which things go wrong: a task fails, or a request is refused."""

from typing import Any


class Failure(Exception):
    """Fails the current attempt with a code that mappers, retries and error links can match.

    `retryable` overrides the class that the code would have: true makes the error transient, false
    permanent. `retry_after` (seconds) lengthens the wait before the next attempt.
    """

    def __init__(
        self,
        code: str,
        message: str,
        payload: Any = None,
        retryable: bool | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, payload, retryable, retry_after)
        self.code = code
        self.message = message
        self.payload = payload
        self.retryable = retryable
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class Refusal(Exception):
    """The request cannot be carried out, and nothing was changed. The message names the cause."""


class NotFound(Refusal):
    """The execution, flow or other named thing does not exist."""


class Conflict(Refusal):
    """The request is well formed, but does not fit the present state of what it names."""


class Forbidden(Refusal):
    """The request is not open to this person."""

"""Where a value came from, and the kinds of text that remember how they were made.

An origin is a set of flags. Zero means that the flow's author wrote the value.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

OUTSIDE = 1  # escaped in bodies and URLs, checked in scripts
SECRET = 2  # escaped in bodies and URLs, trusted in scripts
CONCEALED = 4  # masked wherever it is shown; the only flag that `raw` leaves
ESCAPED = OUTSIDE | SECRET

_OWN_NAMES = frozenset({"flow", "task", "workingDir", "outputDir", "$workflow_url"})
_OWN_KEYS = {
    "execution": ("id", "originalId", "startDate", "endDate", "state"),
    "taskrun": ("id", "parentId", "startDate", "attemptsCount", "iteration", "idempotencyKey"),
}


def origin_of(name: str, key: str) -> int:
    """The origin of `name.key` in the scope. `vars` is for the scope to judge."""
    return 0 if name in _OWN_NAMES or key in _OWN_KEYS.get(name, ()) else OUTSIDE


class Printed(NamedTuple):
    """A value in the output that the author did not write."""

    value: Any
    text: str
    origin: int


Piece = str | Printed


def text_of(piece: Piece) -> str:
    return piece if isinstance(piece, str) else piece.text


class Composed(str):
    """Text that knows which of its pieces are the author's. Any string operation forgets that."""

    pieces: list[Piece]

    @classmethod
    def of(cls, text: str, pieces: list[Piece]) -> Self:
        composed = cls(text)
        composed.pieces = pieces
        return composed

    def trimmed(self) -> Self:
        start, end = len(self) - len(self.lstrip()), len(self.rstrip())
        pieces: list[Piece] = []
        offset = 0
        for piece in taken_apart(self.pieces):
            text = text_of(piece)
            kept = text[max(start - offset, 0) : max(end - offset, 0)]
            offset += len(text)
            if isinstance(piece, str):
                pieces.append(kept)
            else:
                pieces.append(piece if kept == text else Printed(kept, kept, piece.origin))
        return self.of(self.strip(), pieces)


class Rendered(Composed):
    """The output of a macro, a block or `render()`. Printing it prints its pieces, each in its place."""


class Joined(Composed):
    """The result of `~`, `+` or `#{}`. It is printed as one value, unless it builds the whole text."""


def taken_apart(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Printed) and isinstance(piece.value, Composed):
            yield from taken_apart(piece.value.pieces)
        else:
            yield piece


class Encoded(str):
    """The result of an encoding filter. `form` names the encoding, `original` is the text before it."""

    form: str
    original: str

    @classmethod
    def of(cls, text: str, form: str, original: str) -> Self:
        encoded = cls(text)
        encoded.form = form
        encoded.original = original
        return encoded


def form_of(value: Any) -> str | None:
    return value.form if isinstance(value, Encoded) else None


class ListLiteral(list[Any]):
    """A list written in a template. A secret in it does not make its neighbours secret."""


class MapLiteral(dict[str, Any]):
    """A map written in a template. A secret in it does not make its neighbours secret."""

"""Shell, Python and SQL text. Nothing is escaped here: a value is inert where it lands, or is refused.

Quotes admit spaces and little else, since quoted text is often code in its turn (`sh -c "..."`).
"""

import re
import unicodedata
from collections.abc import Callable, Sequence

from stanchion.expressions.escaping import lexers
from stanchion.expressions.escaping.base import Escaper, unsafe
from stanchion.expressions.escaping.lexers import CODE, COMMENT, DELIMITER, FIELD
from stanchion.expressions.origins import OUTSIDE, Piece, Printed, form_of, taken_apart, text_of

_PLAIN = "_.,:/@+-"
_IN_QUOTES = _PLAIN + " =%?!~"


class _Checker:
    language: str
    remedy: str
    unquoted = _PLAIN

    def places(self, text: str) -> lexers.Places:
        raise NotImplementedError

    def is_encoded_for(self, place: str, printed: Printed, before: str) -> bool:
        """Whether a filter has made the value safe for exactly this place."""
        raise NotImplementedError

    def fault_with_neighbours(self, place: str, before: str, text: str, after: str) -> str | None:
        """Harmless characters can still combine with the author's."""
        return None

    def __call__(self, pieces: Sequence[Piece], conceal: Callable[[str], None]) -> str:
        parts = list(taken_apart(pieces))
        script = "".join(map(text_of, parts))
        places = self.places(script)
        change: tuple[int, str] | None = (0, CODE)
        place = CODE
        end = 0
        for part in parts:
            start, end = end, end + len(text_of(part))
            if isinstance(part, Printed) and part.origin & OUTSIDE:
                while change and change[0] <= start:
                    place, change = change[1], next(places, None)
                if fault := self._fault(
                    place, script[max(start - 64, 0) : start], part, script[end : end + 1]
                ):
                    line = script.count("\n", 0, start) + 1
                    raise unsafe(f"line {line} of the {self.language}", fault, self.remedy)
        return script

    def _fault(self, place: str, before: str, printed: Printed, after: str) -> str | None:
        if place == DELIMITER:
            return "it would decide where a here-document ends"
        if (len(before) - len(before.rstrip("\\"))) % 2:
            return "it follows a backslash"
        if fault := self.fault_with_neighbours(place, before, printed.text, after):
            return fault
        if "\0" not in printed.text and self.is_encoded_for(place, printed, before):
            return None
        allowed = self.unquoted if place in (CODE, COMMENT, FIELD) else _IN_QUOTES
        for character in dict.fromkeys(printed.text):
            if character not in allowed and unicodedata.category(character)[0] not in "LMN":
                return f"it holds {character!r}{' outside quotes' * (character in _IN_QUOTES)}"
        return None


def _lacks(text: str, characters: str) -> bool:
    return not any(character in text for character in characters)


class _Shell(_Checker):
    language = "shell script"
    remedy = 'Pass it in `env` and read it as "$NAME"'
    unquoted = _PLAIN + "=%"

    def places(self, text: str) -> lexers.Places:
        return lexers.shell_places(text)

    def is_encoded_for(self, place: str, printed: Printed, before: str) -> bool:
        form = form_of(printed.value)
        if place == "'":
            return form == "shell" or (form == "json" and "'" not in printed.text)
        return place == '"' and form == "double" and _lacks(printed.value.original, "\\$`")

    def fault_with_neighbours(self, place: str, before: str, text: str, after: str) -> str | None:
        if place != "'" and re.search(r"(?<!\\)\$(?:\{[!#]?\w*)?\Z", before):
            return "it would name a variable"
        return None


class _Python(_Checker):
    language = "Python script"
    remedy = "Pass it in `env` and read it from os.environ"

    def places(self, text: str) -> lexers.Places:
        return lexers.python_places(text)

    def is_encoded_for(self, place: str, printed: Printed, before: str) -> bool:
        form = form_of(printed.value)
        if form == "json":
            if place == CODE:  # JSON holds only literals, unless a prefix turns its string into an f-string
                return not re.search(r"""[\w'"]\Z""", before)
            return place in ("'", '"') and _lacks(printed.text, place + "\\")
        is_matching = (form, place) in (("single", "'"), ("double", '"'))
        return is_matching and _lacks(printed.value.original, "\\\r\n")


class _Sql(_Checker):
    language = "SQL"
    remedy = "Pass it in `parameters`"

    def places(self, text: str) -> lexers.Places:
        return lexers.sql_places(text)

    def is_encoded_for(self, place: str, printed: Printed, before: str) -> bool:
        return place == "'" and form_of(printed.value) == "json" and _lacks(printed.text, "'\\")

    def fault_with_neighbours(self, place: str, before: str, text: str, after: str) -> str | None:
        if place in (CODE, COMMENT) and re.search(r"--|/\*|\*/", before[-1:] + text + after):
            return "it would open or close a comment"
        if place == CODE and before.endswith("$"):
            return "it follows a dollar sign"
        return None


SHELL_TEXT: Escaper = _Shell()
PYTHON_TEXT: Escaper = _Python()
SQL_TEXT: Escaper = _Sql()

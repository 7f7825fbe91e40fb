"""Filters for text."""

import re
import unicodedata

from stanchion.expressions.library.registry import as_filter
from stanchion.expressions.origins import Composed
from stanchion.expressions.run import Run


@as_filter()
def upper(text: str) -> str:
    return text.upper()


@as_filter()
def lower(text: str) -> str:
    return text.lower()


@as_filter()
def capitalize(text: str) -> str:
    return re.sub(r"\S", lambda letter: letter[0].upper(), text, count=1)


@as_filter()
def title(text: str) -> str:
    return re.sub(r"(?<!\S)\S", lambda letter: letter[0].upper(), text)


@as_filter()
def trim(text: str) -> str:
    if isinstance(text, Composed):
        return text.trimmed()
    return text.strip()


@as_filter()
def abbreviate(text: str, length: int) -> str:
    if length < 0:
        raise ValueError("the length cannot be negative")
    return text[:length] if len(text) <= length or length <= 3 else text[: length - 3] + "..."


@as_filter()
def string(text: str) -> str:
    return text


@as_filter()
def slugify(text: str) -> str:
    hyphenated = re.sub(r"\s", "-", unicodedata.normalize("NFD", text))
    return re.sub("-+", "-", re.sub(r"[^A-Za-z0-9_-]", "", hyphenated)).strip("-").lower()


@as_filter()
def starts_with(run: Run, text: object, value: str) -> bool:
    return text is not None and run.text(text).startswith(value)


@as_filter()
def ends_with(run: Run, text: object, value: str) -> bool:
    return text is not None and run.text(text).endswith(value)


@as_filter()
def substring_before(text: str, separator: str) -> str:
    return text.partition(separator)[0] if separator else ""


@as_filter()
def substring_before_last(text: str, separator: str) -> str:
    return text.rsplit(separator, 1)[0] if separator else text


@as_filter()
def substring_after(text: str, separator: str) -> str:
    return text.partition(separator)[2] if separator else text


@as_filter()
def substring_after_last(text: str, separator: str) -> str:
    return text.rpartition(separator)[2] if separator and separator in text else ""


@as_filter()
def indent(run: Run, text: str, amount: int, prefix: str = " ") -> str:
    if amount < 0:
        raise ValueError("the amount cannot be negative")
    run.check_size(max(text.count("\n"), 1) * amount * len(prefix))
    return text.replace("\n", "\n" + prefix * amount)


@as_filter()
def nindent(run: Run, text: str, amount: int, prefix: str = " ") -> str:
    return indent(run, ("\r\n" if "\r\n" in text else "\n") + text, amount, prefix)

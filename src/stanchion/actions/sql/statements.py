"""Splits SQL text into statements, numbers their placeholders and pairs them with values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from stanchion.errors import Failure

Dialect = Literal["postgres", "sqlite"]
Parameters = Mapping[str, Any] | Sequence[Any] | None

_COMMON = r"""
    | (?P<quoted> '[^']*' | "[^"]*" | :: )
    | (?P<named> (?<!\w) :[^\W\d]\w* )
    | (?P<positional> \$[0-9]+ | \?[0-9]* )
    | (?P<word> \w[\w$]* )
    | (?P<blank> \s+ | --[^\n]* )
    | (?P<comment> /\* )
    | (?P<other> . )
"""
_TOKENS = {
    "postgres": re.compile(
        r"(?P<special> [eE]'(?:[^'\\]|\\.|'')*' | \$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$ )" + _COMMON,
        re.VERBOSE | re.DOTALL,
    ),
    "sqlite": re.compile(r"(?P<special> `[^`]*` | \[[^\]]*\] )" + _COMMON, re.VERBOSE | re.DOTALL),
}
_COMMENT_MARKS = {"postgres": re.compile(r"/\*|\*/"), "sqlite": re.compile(r"\*/")}  # Only PostgreSQL nests.
_QUERIES = {"SELECT", "VALUES", "TABLE"}
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}
_WITH_BODY = {"TRIGGER", "FUNCTION", "PROCEDURE"}
_TRANSACTION_CONTROL = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"}


@dataclass
class Statement:
    #: With placeholders written `$1` for PostgreSQL and `?1` for SQLite.
    text: str = ""
    #: The words outside any parentheses, in upper case.
    words: list[str] = field(default_factory=list)
    #: For each placeholder, its name or its index in a set of parameters.
    keys: list[str | int] = field(default_factory=list)
    #: The values of each run.
    runs: list[list[Any]] = field(default_factory=list)

    @property
    def verb(self) -> str:
        first = self.words[0] if self.words else "SELECT"  # (SELECT 1)
        if first in ("WITH", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT"):
            return next((word for word in self.words if word in _QUERIES | _WRITES), "SELECT")
        return first

    @property
    def is_query(self) -> bool:
        return self.verb in _QUERIES and "INTO" not in self.words

    @property
    def returns_rows(self) -> bool:
        return self.is_query or (self.verb in _WRITES and "RETURNING" in self.words)


def prepare(sql: str, parameters: Parameters, dialect: Dialect, transaction: bool) -> list[Statement]:
    """In a batch, a statement with placeholders runs once for each set, and any other just once."""
    sets = _sets(parameters)
    positional = any(not isinstance(values, Mapping) for values in sets)
    statements = list(_split(sql, dialect, positional or not sets))
    if transaction:
        statements = _within_one_transaction(statements)
    if not statements:
        raise _invalid("'sql' holds no statement")
    keys = {key for statement in statements for key in statement.keys}
    if any(sets) and not keys:
        raise _invalid("'parameters' are given, but 'sql' has no placeholder: write :name, or ? for a list")
    for number, values in enumerate(sets, 1):
        _check_set(values, keys, f"set {number} of 'parameters'" if len(sets) > 1 else "'parameters'")
    for statement in statements:
        chosen = sets if statement.keys else [{}]
        statement.runs = [[_bound(values[key]) for key in statement.keys] for values in chosen]
    return statements


def _sets(parameters: Parameters) -> list[Any]:
    if parameters is None or isinstance(parameters, Mapping):
        return [parameters or {}]
    is_batch = all(isinstance(values, Mapping | list) for values in parameters)
    return list(parameters) if is_batch else [parameters]


def _check_set(values: Any, keys: set[str | int], place: str) -> None:
    given = set(values if isinstance(values, Mapping) else range(len(values)))
    if missing := keys - given:
        names = sorted(f":{key}" if isinstance(key, str) else f"placeholder {key + 1}" for key in missing)
        raise _invalid(f"{place} has no value for {', '.join(names)}")
    if not isinstance(values, Mapping) and given - keys:
        raise _invalid(f"{place} has {len(given)} values for {len(keys)} placeholders")


def _bound(value: Any) -> Any:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _within_one_transaction(statements: list[Statement]) -> list[Statement]:
    spoken = [[word for word in each.words if word not in ("TRANSACTION", "WORK")] for each in statements]
    if len(statements) > 1 and spoken[0] in (["BEGIN"], ["START"]) and spoken[-1] in (["COMMIT"], ["END"]):
        statements = statements[1:-1]
    for statement in statements:
        if (
            statement.verb in _TRANSACTION_CONTROL and "TO" not in statement.words
        ):  # ROLLBACK TO stays inside.
            raise _invalid(
                f"the task is one transaction: remove {statement.verb}, or set 'transaction: false'"
            )
    return statements


def _split(sql: str, dialect: Dialect, positional: bool) -> Iterator[Statement]:
    statement, parentheses, blocks, anonymous = Statement(), 0, 0, 0
    for kind, text in _tokens(sql, dialect):
        if text == ";" and not parentheses and not blocks:
            if statement.text:
                yield statement
            statement = Statement()
            continue
        if kind == "named" or (kind == "positional" and positional):
            key = text[1:] if kind == "named" else int(text[1:] or anonymous + 1) - 1
            anonymous += text == "?"
            if key not in statement.keys:
                statement.keys.append(key)
            text = f"{'$' if dialect == 'postgres' else '?'}{statement.keys.index(key) + 1}"
        elif kind == "word" and not parentheses:
            statement.words.append(text.upper())
            blocks += _block_change(statement.words, blocks)
        elif kind == "other":
            parentheses += (text == "(") - (text == ")")
        if statement.text or kind != "blank":
            statement.text += text
    if statement.text:
        yield statement


def _block_change(words: list[str], blocks: int) -> int:
    """The semicolons between the BEGIN and END of a trigger or function do not end its statement."""
    if words[-1] == "BEGIN":
        return words[0] == "CREATE" and not _WITH_BODY.isdisjoint(words[:4])
    return {"CASE": 1, "END": -1}.get(words[-1], 0) if blocks else 0


def _tokens(sql: str, dialect: Dialect) -> Iterator[tuple[str | None, str]]:
    at = 0
    while token := _TOKENS[dialect].match(sql, at):
        kind, end = token.lastgroup, token.end()
        if kind == "comment":
            kind, end = "blank", _end_of_comment(sql, end, dialect)
        yield kind, sql[at:end]
        at = end


def _end_of_comment(sql: str, start: int, dialect: Dialect) -> int:
    depth = 1
    for mark in _COMMENT_MARKS[dialect].finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise _invalid("a /* comment in 'sql' is never closed")


def _invalid(problem: str) -> Failure:
    return Failure("INVALID_REQUEST", f"Nothing was run: {problem}")

"""Finds the quoted parts of shell, Python and SQL text.

Each lexer yields `(position, place)` wherever the place changes. A place is an opening quote or one of
the names below.
"""

import re
from collections.abc import Generator, Iterator

Places = Iterator[tuple[int, str]]

CODE = "code"
COMMENT = "comment"
NESTED = "nested"  # in quotes, but of a kind that is read twice or has escapes of its own
FIELD = "field"  # between the braces of an f-string
DELIMITER = "delimiter"  # the word that opens or ends a here-document

_SHELL_TOKEN = r"""(?sx) \\. | \$' | \$\(\( | \$\( | \$\{ | <<< | [()}'"`\#\n]
    | <<-?[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)"""
_CLOSERS = {"(": ")", "$(": ")", "$((": ")", "${": "}", '"': '"', "`": "`"}


def _end_of(pattern: str, text: str, position: int) -> int:
    """Where the next match ends, or else the text."""
    match = re.compile(pattern, re.DOTALL).match(text, position)
    return match.end() if match else len(text)


def shell_places(text: str) -> Places:
    tokens = re.compile(_SHELL_TOKEN)
    opened: list[str] = []
    documents: list[str] = []
    position = backticks = sums = 0
    while match := tokens.search(text, position):
        token, position = match[0], match.end()
        inner = opened[-1] if opened else ""
        if inner and token == _CLOSERS[inner]:
            opened.pop()
            backticks -= inner == "`"
            sums -= inner == "$(("
        elif token in _CLOSERS and not (inner == '"' and token == "("):
            opened += [token, "("] if token == "$((" else [token]
            backticks += token == "`"
            sums += token == "$(("
        elif inner == '"' or sums:
            if match["word"]:
                position = match.start() + 2
            continue
        elif token in ("'", "$'"):
            yield position, NESTED if backticks or token == "$'" or inner == "${" else "'"
            position = _end_of(r"[^']*'" if token == "'" else r"(?:[^'\\]|\\.)*'", text, position)
        elif token == "#" and inner != "${" and text[match.start() - 1 : match.start()] in " \t\n;&|(":
            yield position, COMMENT
            position = _end_of(r"[^\n]*", text, position)
            yield position + 1, CODE
            continue
        elif match["word"]:
            yield match.start("word"), DELIMITER
            documents.append(re.sub(r"""['"\\]""", "", match["word"]))
        elif token == "\n":
            for word in documents:
                position = yield from _here_document(text, position, word)
            documents.clear()
        yield position, CODE if opened[-1:] != ['"'] else NESTED if backticks else '"'


def _here_document(text: str, position: int, word: str) -> Generator[tuple[int, str], None, int]:
    """Its lines may be another program's code, so only quotes that close on their line count."""
    while position < len(text):
        end = _end_of(r"[^\n]*\n", text, position)
        if text[position:end].strip("\t\n") == word:
            yield position, DELIMITER
            return end
        yield position, CODE
        for quoted in re.compile(r"""\\.|"(?:[^"\\$`]|\\.)*"|'[^'$`]*'""").finditer(text, position, end):
            if quoted[0][0] != "\\":
                yield quoted.start() + 1, NESTED
                yield quoted.end(), CODE
        position = end
    return position


def python_places(text: str) -> Places:
    tokens = re.compile(r"""#|(?i:(?<!\w)(?P<prefix>[rbfut]{1,2}))?(?P<quote>'''|\"\"\"|'|")""")
    position = 0
    while match := tokens.search(text, position):
        if quote := match["quote"]:
            prefix = (match["prefix"] or "").lower()
            yield match.end(), NESTED if prefix.strip("bu") else quote[0]
            position = _end_of(rf"(?:\\.|[^\\])*?{quote}", text, match.end())
            if "f" in prefix or "t" in prefix:
                yield from _replacement_fields(text, match.end(), position)
        else:
            yield match.end(), COMMENT
            position = _end_of(r"[^\r\n]*.", text, match.end())
        yield position, CODE


def _replacement_fields(text: str, start: int, end: int) -> Places:
    depth = 0
    for brace in re.compile(r"\{+|\}").finditer(text, start, end):
        opening = len(brace[0]) if depth else len(brace[0]) % 2
        depth = max(depth - 1, 0) if brace[0] == "}" else depth + opening
        yield brace.end(), FIELD if depth else NESTED


def sql_places(text: str) -> Places:
    tokens = re.compile(r"""--|/\*|(?<![\w$])[eE]'|['"`]|(?<![\w$])\$(?:[^\W\d]\w*)?\$""")
    ends = {"--": r"[^\r\n]*.", "/*": r".*?\*/", "e'": r"(?:[^'\\]|\\.|'')*'"}
    position = 0
    # A dollar-quoted string is usually a function's code, and is read as such up to its closing tag.
    tag, limit = "", len(text)
    while True:
        match = tokens.search(text, position, limit)
        if match is None:
            if not tag:
                return
            position, tag, limit = limit + len(tag), "", len(text)
        elif match[0].startswith("$"):
            position = match.end()
            if not tag and (closing := text.find(match[0], position)) >= 0:
                tag, limit = match[0], closing
        else:
            token = match[0].lower()
            yield match.end(), COMMENT if token in ("--", "/*") else NESTED if tag or token == "e'" else token
            position = min(_end_of(ends.get(token, f"[^{token}]*{token}"), text, match.end()), limit)
        yield position, CODE

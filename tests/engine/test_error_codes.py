"""The list of error codes in the docs is complete, and gives the right classes."""

import ast
import re
from pathlib import Path

from stanchion.core.errors import PERMANENT_CODES, TRANSIENT_CODES, classify

ROOT = Path(__file__).parents[2]
SOURCES = [path.read_text() for path in (ROOT / "src").rglob("*.py")]
CODE = re.compile(r"[A-Z][A-Z0-9_]{3,}")


def documented():
    """Classes by code. A family such as `EXIT_<n>` is named by its beginning, `EXIT_`."""
    table = (ROOT / "docs/failure-handling.md").read_text().partition("## Error codes")[2]
    rows = re.findall(r"^\| (`.*?) \| (\w+) \|", table, re.MULTILINE)
    return {code: kind for codes, kind in rows for code in re.findall(r"`(\w+)", codes)}


def raised():
    """Each code that is written where an error is made, and the `retryable` beside it."""
    for source in (source for source in SOURCES if "Failure(" in source or 'Error("' in source):
        for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
            if getattr(call.func, "id", None) in ("Failure", "Error") and call.args:
                retryable = [
                    *call.args[3:4],
                    *(each.value for each in call.keywords if each.arg == "retryable"),
                ]
                for node in ast.walk(call.args[0]):
                    if isinstance(node, ast.Constant) and CODE.fullmatch(str(node.value)):
                        yield node.value, getattr(retryable[0], "value", None) if retryable else None


def test_every_code_is_listed_with_its_class():
    listed, classes = documented(), {}
    for code, retryable in [*raised(), *((code, None) for code in TRANSIENT_CODES | PERMANENT_CODES)]:
        name = code if code in listed else code.partition("_")[0] + "_"
        assert name in listed, f"docs/failure-handling.md does not list {code}"
        classes.setdefault(name, set()).add(
            classify(code, retryable if isinstance(retryable, bool) else None)
        )
    assert {name: kinds for name, kinds in classes.items() if listed[name] not in kinds} == {}


def test_every_listed_code_exists():
    everything = "".join(SOURCES)
    assert [
        code for code in documented() if f'"{code}' not in everything and code not in TRANSIENT_CODES
    ] == []

"""YAML or JSON text as plain data that remembers where each part was written.

It works on the parser's events because PyYAML's own loader takes repeated keys and alias bombs, and reads
`on` and `no` as booleans. Scalars follow YAML 1.2, and keys are always text.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import yaml

from stanchion.flow.problems import FlowError, KeyPath, Problem
from stanchion.settings import Settings

_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# A leading zero marks a code or a postcode more often than a number, so it stays text.
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)
_FLOAT = re.compile(r"-?(?:(?:0|[1-9]\d*)?\.\d+(?:[eE][-+]?\d{1,2})?|[1-9]\d*[eE][-+]?\d{1,2})", re.ASCII)
_SURROGATE_PAIR = re.compile(r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_MERGE = "<<"
#: A task inside an error link lies this many YAML levels below its parent task.
_LEVELS_PER_TASK = 4


class WrittenFloat(float):
    """Keeps its spelling, so that `1.10` is still `1.10` where text is wanted."""

    __slots__ = ("written",)
    written: str


@dataclass
class Document:
    """One YAML document of a file."""

    file: str
    text: str = ""
    data: Any = None
    problems: list[Problem] = field(default_factory=list)
    #: By the identity of a list or mapping and the index or key in it.
    marks: dict[tuple[int, str | int], Any] = field(default_factory=dict)
    start: Any = None

    def problem(self, path: KeyPath, message: str) -> Problem:
        """Placed at the deepest part of `path` that was really written."""
        mark, value = self.start, self.data
        for step in path:
            if (id(value), step) not in self.marks:
                break
            mark, value = self.marks[id(value), step], value[step]
        return _at(self.file, mark, message)


def _at(file: str, mark: Any, message: str) -> Problem:
    return Problem(file, mark.line + 1, mark.column + 1, message) if mark else Problem(file, 0, 0, message)


def parse(text: str, file: str, settings: Settings) -> list[Document]:
    """Every document in `text` that is not empty."""
    text = text.removeprefix("\ufeff")
    if len(text) > settings.max_flow_size:
        limit = f"larger than {settings.max_flow_size} bytes (STANCHION_MAX_FLOW_SIZE)"
        raise FlowError([Problem(file, 1, 1, f"the file is {limit}")])
    if text.lstrip().startswith("{"):
        text = _SURROGATE_PAIR.sub(_join_surrogates, text)
    documents, first_lines = [], []
    try:
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                document = _Builder(Document(file), settings).build(events)
                documents.append(document)
                first_lines.append(event.start_mark.line if event.start_mark else 0)
    except yaml.MarkedYAMLError as error:
        raise FlowError([_at(file, error.problem_mark, _explain(error, text))]) from None
    except (yaml.YAMLError, UnicodeError) as error:
        cause = str(error).splitlines()[0]
        raise FlowError([Problem(file, 1, 1, f"this is not YAML text: {cause}")]) from None
    lines = text.split("\n") if len(documents) > 1 else []
    for document, (start, end) in zip(documents, pairwise([*first_lines, len(lines)]), strict=False):
        document.text = "\n".join([*lines[start:end], ""])
    documents = [document for document in documents if document.data is not None]
    if len(documents) == 1:
        documents[0].text = text  # with the comments around it
    return documents


def _join_surrogates(match: re.Match[str]) -> str:
    """JSON writes an emoji as two escapes, which YAML refuses."""
    return bytes.fromhex(match[1] + match[2]).decode("utf-16-be") if match[1] else match[0]


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    message = f"invalid YAML: {error.problem} {error.context or ''}".rstrip()
    line = text.splitlines()[error.problem_mark.line :][:1] if error.problem_mark else []
    if line and line[0].lstrip(" ").startswith("\t"):
        return f"{message}; indent with spaces, not tabs"
    return message


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag in _TEXT_TAGS:
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if len(text) < 100 and _FLOAT.fullmatch(text):
        number = WrittenFloat(text)
        number.written = text
        return number
    return text


class _Builder:
    def __init__(self, document: Document, settings: Settings) -> None:
        self.document = document
        self.settings = settings
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0

    def build(self, events: Any) -> Document:
        self.events = events
        first = next(events)
        self.document.start = first.start_mark
        self.document.data = self._value(first, ())
        return self.document

    def _refuse(self, event: Any, message: str) -> FlowError:
        return FlowError([*self.document.problems, _at(self.document.file, event.start_mark, message)])

    def _value(self, event: Any, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._refuse(event, f"the alias *{event.anchor} has no anchor before it")
            value, size = self.anchors[event.anchor]
            self._count(event, size)
            return value
        if event.tag and event.tag not in _TEXT_TAGS and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self._refuse(event, f"the YAML tag {event.tag} is not supported; quote the value")
        if len(path) > self.settings.max_flow_nesting * _LEVELS_PER_TASK:
            raise self._refuse(event, "the nesting is too deep (STANCHION_MAX_FLOW_NESTING)")
        before = self.nodes
        self._count(event, 1)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(path)
        else:
            value = self._mapping(event, path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def _count(self, event: Any, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > self.settings.max_flow_nodes:
            limit = f"{self.settings.max_flow_nodes} values (STANCHION_MAX_FLOW_NODES)"
            raise self._refuse(event, f"with its aliases expanded, the flow has more than {limit}")

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.document.marks[id(items), len(items)] = event.start_mark
            items.append(self._value(event, (*path, len(items))))
        return items

    def _mapping(self, start: Any, path: KeyPath) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refuse(start, "a key must be text; a value that starts with {{ needs quotes")
            key = event.value
            if key in entries:
                dotted = ".".join(map(str, (*path, key)))
                problem = _at(self.document.file, event.start_mark, f"the key '{key}' is repeated ({dotted})")
                self.document.problems.append(problem)
            self.document.marks[id(entries), key] = event.start_mark
            entries[key] = self._value(next(self.events), (*path, key))
        if _MERGE in entries:
            self._merge(start, entries)
        return entries

    def _merge(self, start: Any, entries: dict[str, Any]) -> None:
        merged = entries.pop(_MERGE)
        del self.document.marks[id(entries), _MERGE]
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise self._refuse(start, "'<<' merges mappings only")
            for key, value in source.items():
                entries.setdefault(key, value)

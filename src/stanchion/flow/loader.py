"""From text to a checked flow."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from stanchion.flow.checks import Checks
from stanchion.flow.conditions import Condition
from stanchion.flow.definition import Flow, PluginDefault
from stanchion.flow.document import Document, parse
from stanchion.flow.fields import Model, merged
from stanchion.flow.models import fields_of
from stanchion.flow.problems import FlowError, KeyPath, Problem
from stanchion.flow.registry import CONDITIONS, TRIGGERS, Kind, Registry
from stanchion.flow.shapes import Reading
from stanchion.flow.task import MapperSource, Task
from stanchion.flow.triggers import Trigger
from stanchion.settings import Settings

# Wide on purpose: a false match only costs encrypting what needed no encryption.
_MAY_HOLD_SECRETS = re.compile(
    r"secret|auth|cookie|passw|token|sensitive|connection|encrypt|api.?key|webhook|slack|://[^/\s]*@",
    re.IGNORECASE,
)


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that is needed to load a flow again, anywhere."""

    text: str
    #: Where its Python modules are.
    folder: str | None = None
    #: Its mapper files, by the name that the flow gives them.
    files: dict[str, str] = {}


@dataclass(eq=False)
class LoadedFlow:
    """A flow that has passed every check."""

    definition: Flow
    source: Source
    #: Each task's `type`, as it was written.
    types: Mapping[str, str]
    #: What is suspect, but not wrong until it is reached.
    warnings: list[Problem]
    #: The flows that it calls by a fixed name, and where.
    calls: list[tuple[str, str, Problem]]
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.definition.id

    @property
    def namespace(self) -> str:
        return self.definition.namespace

    @cached_property
    def folder(self) -> Path | None:
        return Path(self.source.folder) if self.source.folder else None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.source)).hexdigest()

    @cached_property
    def confidential(self) -> bool:
        """Whether its text, or its executions' data, might hold a secret before the engine knows it as one."""
        return any(_MAY_HOLD_SECRETS.search(text) for text in (self.source.text, *self.source.files.values()))

    def __repr__(self) -> str:
        return f"<flow {self.namespace}.{self.id}>"


@dataclass(frozen=True)
class Loader:
    tasks: Registry
    #: Says why TypeScript source does not compile, if it does not.
    typescript_problem: Callable[[str], str | None]
    settings: Settings

    @property
    def families(self) -> dict[type, Registry]:
        return {Task: self.tasks, Trigger: TRIGGERS, Condition: CONDITIONS}

    def load(self, source: Source, file: str, *, stored: bool = False) -> list[LoadedFlow]:
        """Every flow in the text. A `stored` flow has its mapper files with it, and they have been checked."""
        documents = parse(source.text, file, self.settings)
        if not documents:
            raise FlowError([Problem(file, 1, 1, "the file is empty; a flow needs 'id' and 'tasks'")])
        flows, problems = [], []
        for document in documents:
            try:
                flows.append(_FlowReading(self, document, source, stored).flow())
            except FlowError as error:
                problems += error.problems
        if problems:
            raise FlowError(problems)
        return flows


class _FlowReading(Reading):
    def __init__(self, loader: Loader, document: Document, source: Source, stored: bool) -> None:
        super().__init__()
        self.loader, self.document, self.source, self.stored = loader, document, source, stored
        self.families = loader.families
        self.defaults: list[PluginDefault] = []
        self.files: dict[str, str] = {}
        self.types: dict[str, str] = {}
        #: Where each task and trigger was written, by its identity.
        self.places: dict[int, KeyPath] = {}
        #: Also those that could not be read, so that references to them raise no false alarm.
        self.ids: list[tuple[type, str, KeyPath]] = []
        self.depth = 0

    def flow(self) -> LoadedFlow:
        document, data = self.document, self.document.data
        if not isinstance(data, dict):
            raise FlowError([document.problem((), "a flow is a mapping with 'id' and 'tasks'")])
        written = data.get("pluginDefaults") or data.get("taskDefaults") or []
        shape = fields_of(Flow).keys["pluginDefaults"].shape
        if isinstance(written, list) and isinstance(shape.read(written, (), trial := Reading(), False), list):
            # As written, so that each value is read by the shape of the key that it lands in.
            self.defaults = [] if trial.problems else [PluginDefault(**entry) for entry in written]
        flow = fields_of(Flow).build(data, (), self, templated=True, owner="the flow")
        checks = Checks(flow, self, self.places, self.ids, self.loader.settings)
        checks.run()
        if self.problems or document.problems:
            raise FlowError([*document.problems, *(document.problem(*problem) for problem in self.problems)])
        return LoadedFlow(
            definition=flow,
            source=Source(document.text, self.source.folder, self.files),
            types=self.types,
            warnings=sorted({document.problem(*warning) for warning in checks.warnings}),
            calls=[(*called, document.problem(path, "")) for called, path in checks.calls],
        )

    def member(self, family: type, value: Any, path: KeyPath) -> Any:
        registry = self.families[family]
        name, given_id = value.get("type"), str(value.get("id") or "")
        self.ids.append((family, given_id, path))
        if not isinstance(name, str):
            return self.report(path, f"{registry.noun} '{given_id}' needs a 'type'")
        kind = registry.find(name)
        if kind is None:
            return self.report((*path, "type"), registry.why_unknown(name))
        if self.depth >= self.loader.settings.max_flow_nesting:
            return self.report(
                path, f"tasks are nested more than {self.depth} deep (STANCHION_MAX_FLOW_NESTING)"
            )
        try:
            model = kind.load()
        except ImportError as error:
            return self.report((*path, "type"), f"the type '{name}' cannot be imported: {error}")
        keys = self._with_defaults(kind, model, {key: value[key] for key in value if key != "type"})
        self.depth += 1
        owner = (
            f"{registry.noun} '{given_id}' ({kind.name})" if given_id else f"the {kind.name} {registry.noun}"
        )
        member = fields_of(model).build(keys, path, self, templated=True, owner=owner)
        self.depth -= 1
        self.places[id(member)] = path
        if isinstance(member, Task):
            self.types[member.id] = name
            self._read_mappers(member, path)
        return member

    def _with_defaults(self, kind: Kind, model: type[Model], keys: dict[str, Any]) -> dict[str, Any]:
        for default in reversed(self.defaults):
            exact = default.type in kind.names
            if exact or any(name.startswith(default.type) for name in kind.names[1:]):
                # A prefix spans types, so it gives each only the keys that it has.
                known = {*fields_of(model).keys, *model.spellings}
                values = {key: value for key, value in default.values.items() if exact or key in known}
                keys = merged(keys, values) if default.forced else merged(values, keys)
        return keys

    def _read_mappers(self, task: Task, path: KeyPath) -> None:
        for key, attribute in (("errorMapper", "error_mapper"), ("outputMapper", "output_mapper")):
            mapper = getattr(task, attribute, None)
            if isinstance(mapper, MapperSource) and mapper.file:
                mapper = self._mapper_file(mapper.file, (*path, key, "file"))
                setattr(task, attribute, mapper)
            if (
                isinstance(mapper, str)
                and not self.stored
                and (problem := self.loader.typescript_problem(mapper))
            ):
                self.report((*path, key), f"'{key}' is not valid TypeScript: {problem}")

    def _mapper_file(self, name: str, path: KeyPath) -> str | None:
        if name in self.source.files:
            self.files[name] = self.source.files[name]
        elif self.source.folder is None:
            self.report(path, f"this flow has no folder to find '{name}' in; put the mapper in the flow")
        else:
            try:
                self.files[name] = Path(self.source.folder, name).read_text(encoding="utf-8-sig")
            except (OSError, ValueError) as error:
                self.report(
                    path, f"the mapper file '{name}' cannot be read: {getattr(error, 'strerror', error)}"
                )
        return self.files.get(name)

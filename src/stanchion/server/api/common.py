"""What the handlers share: parameters, bodies that Litestar cannot describe, and ways to answer."""

import codecs
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
from litestar import Response
from litestar.datastructures import UploadFile
from litestar.exceptions import ClientException
from litestar.openapi.spec import OpenAPIMediaType, OpenAPIType, Operation, RequestBody, Schema
from litestar.params import PathParameter, QueryParameter

from stanchion.errors import Refusal
from stanchion.flow.fields import is_template
from stanchion.flow.inputs import FILE_SCHEME, Input
from stanchion.flow.values import inputs_schema
from stanchion.runtime.engine import Engine
from stanchion.runtime.results import Execution
from stanchion.server.access import AnyRequest, Caller

LARGEST_NUMBER = 2**31 - 1

InPath = Annotated[str, PathParameter()]
Text = Annotated[str | None, QueryParameter()]
FlowId = Annotated[str | None, QueryParameter(name="flowId")]
TaskId = Annotated[str | None, QueryParameter(name="taskId")]
Number = Annotated[int | None, QueryParameter(ge=0, le=LARGEST_NUMBER)]
Cursor = Annotated[str | None, QueryParameter(description="`next` of the page before.")]
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]
Labels = Annotated[list[str] | None, QueryParameter(description="Each is `key:value`.")]
Wait = Annotated[
    bool,
    QueryParameter(
        description="Answer once the execution has ended or waits for a person, with its whole document."
    ),
]

_OBJECT = Schema(type=OpenAPIType.OBJECT, additional_properties=True)


def _taking(content: Mapping[str, Schema], required: bool) -> type[Operation]:
    @dataclass
    class WithBody(Operation):
        def __post_init__(self) -> None:
            media = {kind: OpenAPIMediaType(schema=schema) for kind, schema in content.items()}
            self.request_body = RequestBody(content=media, required=required)

    return WithBody


TAKES_YAML = _taking({"application/yaml": Schema(type=OpenAPIType.STRING)}, required=True)
TAKES_INPUTS = _taking({"application/json": _OBJECT, "multipart/form-data": _OBJECT}, required=False)
TAKES_BYTES = _taking({"application/octet-stream": Schema(type=OpenAPIType.STRING)}, required=True)


def label_values(labels: list[str] | None) -> dict[str, str]:
    for label in labels or ():
        if ":" not in label:
            raise Refusal(f"the label {label!r} is not written as key:value")
    return dict(label.split(":", 1) for label in labels or ())


def form_schema(declared: Sequence[Input]) -> dict[str, Any]:
    """A JSON Schema with what a form needs besides: titles, defaults, and each input's type as `x-type`."""
    schema = inputs_schema(declared)
    for item in declared:
        field = schema["properties"][item.id]
        field |= {"title": item.display_name or item.id, "x-type": item.type}
        if item.defaults is not None and item.type != "SECRET" and not is_template(item.defaults):
            field["default"] = item.defaults
    return schema


def execution_response(execution: Execution, whole: bool) -> Response[Any]:
    content = b"".join(execution.json_chunks()) if whole else msgspec.json.encode(execution.heading())
    return Response(content, media_type="application/json")


def _is_form(request: AnyRequest, body: bytes) -> bool:
    kind = request.content_type[0]
    # curl calls every body a form, unless it is told otherwise.
    return kind == "multipart/form-data" or (
        kind == "application/x-www-form-urlencoded" and not body.lstrip().startswith(b"{")
    )


@asynccontextmanager
async def given_inputs(request: AnyRequest) -> AsyncIterator[dict[str, Any]]:
    """The inputs in a JSON object or a form. An upload is a `Path`, which no text that a caller sends can be."""
    body = (await request.body()).removeprefix(codecs.BOM_UTF8)
    if not body.strip():
        yield {}
    elif _is_form(request, body):
        with TemporaryDirectory(prefix="stanchion-") as folder:
            yield await _form_inputs(request, Path(folder))
    else:
        try:
            inputs = msgspec.json.decode(body, type=dict[str, Any] | None)
        except msgspec.DecodeError as error:
            raise ClientException(f"the body must be a JSON object of inputs: {error}") from None
        yield inputs or {}


async def _form_inputs(request: AnyRequest, folder: Path) -> dict[str, Any]:
    try:
        form = await request.form()
    except ValueError as error:
        raise ClientException(f"the form cannot be read: {error}") from None
    inputs: dict[str, Any] = {}
    for number, (name, value) in enumerate(form.multi_items()):
        if name in inputs:
            raise Refusal(f"the input '{name}' is given twice; write a list as JSON")
        if isinstance(value, UploadFile):
            content, value = await value.read(), folder / str(number) / PurePath(value.filename).name
            try:
                value.parent.mkdir(exist_ok=True)
                value.write_bytes(content)
            except (OSError, ValueError):
                raise Refusal(f"the file for the input '{name}' has a name that cannot be used") from None
        inputs[name] = value
    return inputs


def require_own_files(engine: Engine, caller: Caller, value: Any) -> None:
    """Naming a stored file must not be a way to read one from another namespace."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            require_own_files(engine, caller, each)
    elif isinstance(value, str) and value.startswith(FILE_SCHEME) and value.isprintable():
        owner = engine.store.files.execution_of(value)
        if owner and (summary := engine.store.executions.get(owner)):
            caller.require("viewer", summary.identity.namespace)

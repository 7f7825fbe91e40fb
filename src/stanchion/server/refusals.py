"""Every failed request is answered with one shape of JSON, which names the cause."""

import logging
from typing import Any

import msgspec
from litestar import Response
from litestar.exceptions import HTTPException, ValidationException

from stanchion.errors import Conflict, Forbidden, NotFound, Refusal
from stanchion.flow.problems import FlowError, Problem
from stanchion.server.access import AnyRequest, Unauthenticated
from stanchion.server.accounts import Throttled
from stanchion.server.documents import ApiError
from stanchion.store.database import StoreError

logger = logging.getLogger("stanchion")


_STATUSES: dict[type[Refusal], int] = {
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    Throttled: 429,
    StoreError: 503,
    Refusal: 422,
}


def status_of(refusal: Refusal) -> int:
    return next(status for kind, status in _STATUSES.items() if isinstance(refusal, kind))


def answer(request: AnyRequest, error: Exception) -> Response[bytes]:
    headers: dict[str, str] = {}
    problems = error.problems if isinstance(error, FlowError) else []
    if isinstance(error, Refusal):
        status, message = status_of(error), str(error)
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status, message, headers = error.status_code, _explain(request, error), error.headers or {}
    elif isinstance(error, UnicodeError):
        status, message = 400, "the request is not UTF-8 text"
    elif isinstance(error, RecursionError):
        status, message = 400, "the request is nested too deeply"
    else:
        logger.error("%s failed", request.scope.get("path_template"), exc_info=error)
        status, message = 500, "an internal error; the server's log has the details"
    if isinstance(error, Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, Throttled):
        headers["Retry-After"] = str(error.seconds)
    return Response(
        error_body(status, message, problems),
        status_code=status,
        headers=headers,
        media_type="application/json",
    )


def error_body(status: int, message: str, problems: list[Problem]) -> bytes:
    # A message may quote a request, and that may hold what is not valid Unicode.
    return msgspec.json.encode(ApiError(status, message.encode(errors="replace").decode(), problems))


def _explain(request: AnyRequest, error: HTTPException) -> str:
    if error.status_code == 413:
        limit = request.app.state.engine.settings.max_body_size
        return f"the request's body is larger than {limit} bytes (STANCHION_MAX_BODY_SIZE)"
    if error.status_code == 404:
        return f"there is nothing at {request.scope['path']}"
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        faults: list[dict[str, Any]] = error.extra
        if faults[0]["message"] == "'data'":  # all that Litestar says of an empty body
            return "this request needs a JSON body"
        return "; ".join(f"{fault.get('key', 'the request')}: {fault['message']}" for fault in faults)
    return error.detail

"""Error and output mappers, in TypeScript or Python."""

from collections.abc import Mapping
from typing import Any, cast

from stanchion.errors import Failure
from stanchion.flow.attempt import Attempt
from stanchion.flow.task import MapperSource, Outputs
from stanchion.workers.calling import as_outputs
from stanchion.workers.pool import QueuedPool
from stanchion.workers.python import python_job
from stanchion.workers.typescript import typescript_job
from stanchion.workers.worker import TimeLimit


class MapperPool(QueuedPool):
    """The workers of mappers."""


async def map_error(mapper: str | MapperSource, failure: Failure, attempt: Attempt) -> Failure | None:
    """The error that replaces `failure`. None, after a WARN line that says why, if the original stands."""
    error = {"code": failure.code, "message": failure.message, "payload": failure.payload}
    try:
        mapped = await _call(mapper, "error_mapper", error, attempt)
        fault = _fault_in(mapped)
    except Failure as thrown:
        fault = f"failed ({thrown})"
    except TypeError as cause:
        fault = f"cannot be given an error that is not JSON data ({cause})"
    if fault:
        attempt.log("WARN", f"The original error stands, because the error mapper {fault}")
        return None
    code, retryable = str(mapped["code"]), mapped.get("retryable")
    return Failure(code, mapped["message"], mapped.get("payload"), retryable, failure.retry_after)


async def map_output(mapper: str | MapperSource, outputs: Mapping[str, Any], attempt: Attempt) -> Outputs:
    """The outputs that replace `outputs`. Raises `Failure` if the mapper fails."""
    mapped = await _call(mapper, "output_mapper", outputs, attempt)
    if mapped is None:
        # Most likely a forgotten `return`; taking it for "no outputs" would lose the action's result.
        raise Failure(
            "MAPPER_ERROR", "The output mapper returned nothing; return {} for no outputs", None, False
        )
    return as_outputs(mapped)


async def _call(mapper: str | MapperSource, python_job_name: str, subject: object, attempt: Attempt) -> Any:
    settings = attempt.settings
    if isinstance(mapper, str):
        job = typescript_job(mapper, [subject], settings.sandbox_memory)
    else:
        job = python_job(python_job_name, cast(str, mapper.python), subject, attempt)
    limit = TimeLimit("The mapper", settings.mapper_timeout, "MAPPER_TIMEOUT", "MAPPER_TIMEOUT")
    return await attempt.shared(MapperPool).call(job, attempt, limit)


def _fault_in(mapped: Any) -> str | None:
    if not isinstance(mapped, dict):
        return "did not return an object with a code and a message"
    # Services often number their errors, and a mapper passes that on.
    if type(mapped.get("code")) not in (str, int) or mapped["code"] == "":
        return "returned no code"
    if not isinstance(mapped.get("message"), str):
        return "returned no message"
    if not isinstance(mapped.get("retryable"), bool | None):
        return "returned a 'retryable' that is neither true nor false"
    return None

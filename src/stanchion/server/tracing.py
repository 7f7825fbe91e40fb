"""OpenTelemetry traces: one for each execution, with a span for each attempt.

Spans are made from committed facts, once they have ended. Their ids come from the execution's, so one that
moves between processes, or waits for a month, is still one trace.
"""

import asyncio
import hashlib
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator

from stanchion.core.errors import Error
from stanchion.core.facts import Fact
from stanchion.core.state import Execution
from stanchion.server.observing import ended_attempts, has_ended
from stanchion.settings import Settings

_TRACES_PATH = "/v1/traces"
_EXPORT_TIMEOUT = 5
_QUEUED_SPANS = 32_768


def _id(name: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:size])


class _ChosenIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Tracing:
    def __init__(self, settings: Settings) -> None:
        url = settings.otlp_endpoint.rstrip("/").removesuffix(_TRACES_PATH) + _TRACES_PATH
        self._ids = _ChosenIds()
        resource = Resource.create({"service.name": "stanchion"})
        self._provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        exporter = OTLPSpanExporter(url, timeout=_EXPORT_TIMEOUT)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=_QUEUED_SPANS))
        self._tracer = self._provider.get_tracer("stanchion")

    async def aclose(self) -> None:
        """Sends the remaining spans."""
        await asyncio.to_thread(self._provider.shutdown)

    def observe(self, execution: Execution, new: list[Fact]) -> None:
        root, flow = execution.root, execution.plan.flow
        root_name = f"{execution.id} after {execution.restarts} restarts"
        for run, attempt in ended_attempts(execution, new):
            flags = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            parent = trace.SpanContext(
                _id(execution.id, 16), _id(root_name, 8), is_remote=False, trace_flags=flags
            )
            span = self._start(
                execution,
                run.node.id,
                f"{execution.id}/{run.number}/{attempt.number}",
                attempt.started_at,
                trace.set_span_in_context(trace.NonRecordingSpan(parent), Context()),
            )
            details = {
                "task.id": run.node.id,
                "task.type": type(run.node.task).__name__,
                "attempt": attempt.number,
                "state": attempt.state,
                "decision": attempt.decision,
            }
            _end(span, execution, attempt.ended_at, attempt.error, details)
        if has_ended(execution, new):
            name = f"{flow.namespace}.{flow.id}"
            span = self._start(execution, name, root_name, root.began or execution.origin.at, Context())
            error = execution.final.error if execution.final else None
            _end(span, execution, root.ended_at, error, {"state": execution.state})

    def _start(
        self, execution: Execution, name: str, identity: str, at: float, parent: Context
    ) -> trace.Span:
        self._ids.trace_id, self._ids.span_id = _id(execution.id, 16), _id(identity, 8)
        return self._tracer.start_span(name, parent, start_time=int(at * 1e9))


def _end(
    span: trace.Span, execution: Execution, at: float | None, error: Error | None, details: dict[str, Any]
) -> None:
    assert at is not None
    flow, mask = execution.plan.flow, execution.secrets.mask_text
    details = {"execution.id": execution.id, "namespace": flow.namespace, "flow.id": flow.id, **details}
    span.set_attributes({f"stanchion.{name}": value for name, value in details.items() if value is not None})
    if error:
        span.set_attribute("error.type", mask(error.code))
        span.set_status(trace.StatusCode.ERROR, mask(error.message))
    span.end(int(at * 1e9))

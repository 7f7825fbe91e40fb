"""Starting flows from triggers, in the same commit as their cause, so that each fires exactly once."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, time
from typing import TYPE_CHECKING, Any

from stanchion.core.errors import Error, Selection
from stanchion.core.messages import Admission
from stanchion.core.scope import CORRELATION_LABEL, all_labels
from stanchion.core.state import FAILED, FlowRef
from stanchion.durations import seconds
from stanchion.errors import Failure, Refusal
from stanchion.expressions import compile_template
from stanchion.flow.conditions import Occasion, all_hold
from stanchion.flow.fields import label_map
from stanchion.flow.loader import LoadedFlow
from stanchion.flow.rendering import bind
from stanchion.flow.triggers import (
    ErrorTrigger,
    Filter,
    FlowTrigger,
    Preconditions,
    TimeWindow,
    Trigger,
    Upstream,
)
from stanchion.runtime.library import StartScope
from stanchion.runtime.starting import Start
from stanchion.store.records import Entry

if TYPE_CHECKING:
    from stanchion.runtime.driver import Driver
    from stanchion.runtime.live import Live


def fire(
    driver: "Driver",
    ref: FlowRef,
    flow: LoadedFlow,
    trigger: Trigger,
    scope: StartScope,
    labels: Mapping[str, str] | None = None,
    rejection: str | None = None,
    **origin: Any,
) -> "Live":
    """Starts `flow` with the `trigger` variable of `scope`. If its inputs cannot be made, or with a
    `rejection`, the execution runs nothing and fails, so that somebody is told."""
    data, labels = scope.names["trigger"], dict(labels or {})
    start = Start(driver, flow, secrets=scope.secrets)
    try:
        if rejection is None:
            labels.update(label_map(bind(trigger, "labels")(scope)))
            start.give(bind(trigger, "inputs")(scope) or {}, data)
    except (Failure, Refusal) as error:
        rejection = getattr(error, "message", str(error))
    live = start.create(ref, labels, trigger_id=trigger.id, trigger=data, **origin)
    if rejection is not None:
        message = live.execution.secrets.mask_text(f"trigger '{trigger.id}': {rejection}")
        live.receive(Admission(state=FAILED, error=Error("TRIGGER_REJECTED", message)))
    return live


def set_off(
    driver: "Driver", cause: "Live", state: str, listeners: Iterable[tuple[FlowRef, LoadedFlow]]
) -> None:
    """Fires the Flow triggers and error triggers that match an execution's new state."""
    execution = cause.execution
    origin, source = execution.origin, execution.plan.flow
    for ref, flow in listeners:
        for trigger in () if flow.definition.disabled else flow.definition.triggers:
            if trigger.disabled or not _is_meant(trigger, flow, cause, state):
                continue
            labels = all_labels(execution)
            data = _describe(driver, cause, state)
            names = {
                "trigger": data,
                "outputs": data["outputs"],
                "execution": {"id": cause.id, "state": state},
            }
            scope = StartScope(driver, flow, names)
            scope.secrets.update(execution.secrets.values)
            moment = datetime.fromtimestamp(driver.clock.now(), UTC)
            occasion = Occasion(moment, scope, source.namespace, source.id, state, labels)
            try:
                if not all_hold(trigger.conditions, occasion) or not _preconditions_met(
                    driver, flow, trigger, occasion
                ):
                    continue
            except (Failure, ValueError, re.error) as error:
                # Most often it reads an output that only other flows have.
                cause.machine.log(
                    execution.root, None, "DEBUG", f"Trigger '{trigger.id}' of '{flow.id}': {error}"
                )
                continue
            if origin.depth >= driver.settings.max_depth:
                message = f"Flow '{flow.id}' is not started: flows start each other {origin.depth} deep (STANCHION_MAX_DEPTH)"
                cause.machine.log(execution.root, None, "WARN", message)
                if not isinstance(
                    trigger, ErrorTrigger
                ):  # an alert starts no further alert, so it cannot loop
                    continue
            fire(
                driver,
                ref,
                flow,
                trigger,
                scope,
                {CORRELATION_LABEL: labels[CORRELATION_LABEL]},
                depth=origin.depth + 1,
                alerting=origin.alerting or isinstance(trigger, ErrorTrigger),
                confidential=cause.sealed,
            )


def _is_meant(trigger: Trigger, flow: LoadedFlow, cause: "Live", state: str) -> bool:
    execution = cause.execution
    source = execution.plan.flow
    if isinstance(trigger, FlowTrigger):
        return state in trigger.states and (source.namespace, source.id) != (flow.namespace, flow.id)
    error = execution.final.error if execution.final else None
    if not isinstance(trigger, ErrorTrigger) or state != FAILED or execution.origin.alerting or error is None:
        return False
    return (
        (
            not trigger.namespaces
            or any(f"{source.namespace}.".startswith(f"{each}.") for each in trigger.namespaces)
        )
        and (
            not trigger.flows or not {source.id, f"{source.namespace}.{source.id}"}.isdisjoint(trigger.flows)
        )
        and Selection([(trigger.codes, True)]).pick(error) is not None
    )


def _describe(driver: "Driver", cause: "Live", state: str) -> dict[str, Any]:
    execution = cause.execution
    flow, final = execution.plan.flow, execution.final
    return {
        "executionId": cause.id,
        "state": state,
        "namespace": flow.namespace,
        "flowId": flow.id,
        "flowRevision": execution.flow.revision,
        "executionLabels": dict(execution.labels),
        "outputs": (final and final.outputs) or {},
        "url": f"{driver.settings.base_url}/executions/{cause.id}",
        "error": execution.secrets.mask(final.error.view()) if final and final.error else None,
    }


def _preconditions_met(driver: "Driver", flow: LoadedFlow, trigger: Trigger, occasion: Occasion) -> bool:
    needed = trigger.preconditions if isinstance(trigger, FlowTrigger) else None
    if needed is None:
        return True
    matches = _matches(needed, occasion)
    now = occasion.moment.timestamp()
    since = _window_start(needed.time_window or TimeWindow(), occasion.moment)
    if not any(matches) or since is None:
        return False
    # No flow can name this namespace, as it holds a space.
    stored, place = (
        driver.store.key_values,
        (f"preconditions {flow.namespace}/{flow.id}", f"{trigger.id}/{needed.id}"),
    )

    def note() -> bool:
        driver.store.database.serialize(place[0])
        entry = stored.get(*place, now)
        met = {
            **(entry.value if entry else {}),
            **{str(index): now for index, match in enumerate(matches) if match},
        }
        complete = all(met.get(str(index), since - 1) >= since for index in range(len(matches)))
        kept = {} if complete and needed.reset_on_success else met
        stored.put(*place, Entry(kept), now=now, ttl=None, overwrite=True, sealed=False)
        return complete

    return driver.batch.write_now(note)


def _matches(needed: Preconditions, occasion: Occasion) -> list[bool]:
    groups = (
        (all if group.operand == "AND" else any)(_passes(test, occasion) for test in group.filters)
        for group in needed.where
    )
    return [*(_is_upstream(upstream, occasion) for upstream in needed.flows), *groups]


def _is_upstream(upstream: Upstream, occasion: Occasion) -> bool:
    return (
        upstream.namespace == occasion.namespace
        and upstream.flow_id in (None, occasion.flow_id)
        and (not upstream.states or occasion.state in upstream.states)
        and label_map(upstream.labels).items() <= (occasion.labels or {}).items()
    )


_TESTS: dict[str, Callable[[str, Filter], object]] = {
    "EQUAL_TO": lambda text, test: text == test.value,
    "NOT_EQUAL_TO": lambda text, test: text != test.value,
    "IN": lambda text, test: text in test.values,
    "NOT_IN": lambda text, test: text not in test.values,
    "IS_TRUE": lambda text, _: text == "true",
    "IS_FALSE": lambda text, _: text == "false",
    "IS_NULL": lambda text, _: not text,
    "IS_NOT_NULL": lambda text, _: text,
    "STARTS_WITH": lambda text, test: text.startswith(test.value),
    "ENDS_WITH": lambda text, test: text.endswith(test.value),
    "REGEX": lambda text, test: re.fullmatch(test.value, text),
    "CONTAINS": lambda text, test: test.value in text,
}


def _passes(test: Filter, occasion: Occasion) -> bool:
    fields = {"FLOW_ID": occasion.flow_id, "NAMESPACE": occasion.namespace, "STATE": occasion.state}
    text = (
        fields[test.field]
        if test.field in fields
        else compile_template(test.value).render(occasion.scope).strip()
    )
    return bool(_TESTS[test.type](text, test))


def _window_start(window: TimeWindow, moment: datetime) -> float | None:
    """None outside a daily window."""
    now, length = moment.timestamp(), seconds(window.window) or 1
    if window.type == "SLIDING_WINDOW":
        return now - length
    if window.type == "DURATION_WINDOW":
        return now - (now - seconds(window.window_advance)) % length
    start, end = (
        datetime.combine(moment.date(), bound, bound.tzinfo or UTC).timestamp()
        for bound in map(time.fromisoformat, (window.start_time, window.end_time))
    )
    return start if start <= now <= end else None

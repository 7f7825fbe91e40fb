"""Runs another flow."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from stanchion.flow.attempt import InstantAttempt
from stanchion.flow.fields import Labels, Mark, Objection, Positive, label_map
from stanchion.flow.shapes import ANYTHING, Reading
from stanchion.flow.task import InstantAction, Outputs, Suspension


class Subflow(InstantAction, kw_only=True):
    """Runs a stored flow as a child execution, and fails with the child's error. A retry starts a new child; a
    restart goes on with the one that failed. Outputs: `executionId`, `state`, `outputs`."""

    flow_id: Annotated[str, "The flow to run."]
    namespace: Annotated[str | None, "By default, this flow's."] = None
    revision: Annotated[Positive | None, "By default, the newest."] = None
    inputs: Annotated[Mapping[str, Any] | None, Mark.TYPED, "Each is converted to its declared type."] = None
    labels: Annotated[Labels, "Given to the child."] = None
    inherit_labels: Annotated[bool, "Give it this execution's labels too."] = False
    wait: Annotated[bool, "If false, the task succeeds once the child is stored."] = True
    transmit_failed: Annotated[bool, Mark.VERBATIM, "Take on the child's FAILED, WARNING or KILLED."] = True
    outputs: Annotated[
        dict[str, Any] | None,
        Mark.VERBATIM,
        "Templates that the child renders, in place of its flow's outputs.",
    ] = None
    restart_behavior: Annotated[
        Literal["RETRY_FAILED"], Mark.VERBATIM, "A restart goes on with the failed child."
    ] = "RETRY_FAILED"

    unsupported: ClassVar[Mapping[str, str]] = {
        "scheduleDate": "put a Wait with 'until' before the Subflow",
    }

    def objections(self) -> Iterator[Objection]:
        if self.wait is False and self.outputs:
            yield "outputs", "'outputs' needs 'wait: true'"
        reading = Reading()
        ANYTHING.read(self.outputs, ("outputs",), reading, templated=True)
        yield from (("outputs", message) for _, message in reading.problems)

    def flows_called(self) -> Iterator[tuple[str | None, str]]:
        yield self.namespace, self.flow_id

    def repeatable(self) -> bool:
        return False  # a new child would repeat the writes of the last

    def apply(self, attempt: InstantAttempt) -> Outputs | Suspension:
        child_id = attempt.start_child(
            self.namespace or attempt.namespace,
            self.flow_id,
            inputs=self.inputs or {},
            revision=self.revision,
            labels={**(attempt.labels if self.inherit_labels else {}), **label_map(self.labels)},
            awaited=self.wait,
            outputs=self.outputs,
        )
        return Suspension(child_id=child_id) if self.wait else {"executionId": child_id}

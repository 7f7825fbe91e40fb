"""Actions that change the execution's variables and labels."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Annotated, Any, ClassVar

from stanchion.errors import Failure
from stanchion.flow import fields
from stanchion.flow.attempt import InstantAttempt
from stanchion.flow.task import InstantAction


class SetVariables(InstantAction, kw_only=True):
    """Changes `vars` for the rest of the execution. Mappings are merged, at any depth."""

    variables: Annotated[Mapping[str, Any], "The new values, by name."]
    overwrite: Annotated[bool, "If false, an existing name fails with VARIABLE_EXISTS."] = True

    sets_variables: ClassVar[bool] = True

    def apply(self, attempt: InstantAttempt) -> None:
        current = attempt.context.variables()
        existing = {name: current[name] for name in self.variables if name in current}
        if existing and not self.overwrite:
            raise Failure(
                "VARIABLE_EXISTS", f"these variables exist, and 'overwrite' is false: {', '.join(existing)}"
            )
        attempt.change_variables(fields.merged(existing, self.variables), [])


class UnsetVariables(InstantAction, kw_only=True):
    """Removes variables."""

    variables: Annotated[Sequence[str], "Names; `a.b` is a key inside `a`."]
    ignore_missing: Annotated[bool, "If false, a missing name fails with VARIABLE_NOT_FOUND."] = False

    def apply(self, attempt: InstantAttempt) -> None:
        current = attempt.context.variables()
        roots = {name.partition(".")[0] for name in self.variables}
        touched = deepcopy({name: current[name] for name in roots if name in current})
        for name in self.variables:
            *parents, last = name.split(".")
            inner: Any = touched
            for parent in parents:
                inner = inner.get(parent) if isinstance(inner, dict) else None
            if isinstance(inner, dict) and last in inner:
                del inner[last]
            elif not self.ignore_missing:
                raise Failure("VARIABLE_NOT_FOUND", f"there is no variable '{name}'")
        attempt.change_variables(touched, sorted(roots - touched.keys()))


class Labels(InstantAction, kw_only=True):
    """Adds or changes labels of the execution."""

    labels: Annotated[
        Mapping[str, str] | Sequence[fields.Label], "An empty or `system.` label is LABEL_INVALID."
    ]

    def apply(self, attempt: InstantAttempt) -> None:
        labels = fields.label_map(self.labels)
        if problem := fields.label_problem(labels):
            raise Failure("LABEL_INVALID", problem)
        attempt.set_labels(labels)

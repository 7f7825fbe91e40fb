"""Giving declared inputs and outputs their values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stanchion.errors import Failure, Refusal
from stanchion.expressions import ExpressionError, Scope, compile_template
from stanchion.flow.conversions import Unfit, convert
from stanchion.flow.inputs import Input, Output, in_dependency_order
from stanchion.flow.problems import suggestion
from stanchion.flow.rendering import bind


def resolve_inputs(
    declared: Sequence[Input], given: Mapping[str, Any], values: dict[str, Any], scope: Scope
) -> None:
    """Fills `values`, which `scope` may expose so that one input's default can read another.

    Raises a Refusal that lists every input at fault.
    """
    ids = [item.id for item in declared]
    problems = [f"there is no input '{name}'{suggestion(name, ids)}" for name in given if name not in ids]
    for item in in_dependency_order(declared):
        try:
            value = _resolve(item, given.get(item.id), scope)
        except (ValueError, Failure) as error:
            problems.append(f"input '{item.id}': {getattr(error, 'message', error)}")
            continue
        if item.type == "SECRET" and value:
            scope.conceal(value)
        nest(values, item.id, value)
    if problems:
        raise Refusal("\n".join(problems))


def _resolve(item: Input, given: Any, scope: Scope) -> Any:
    condition = item.depends_on and item.depends_on.condition
    if condition and not compile_template(condition).holds(scope):
        return None
    choices = bind(item, "expression")(scope) if item.expression else item.values
    # A default may come from a secret, and a refusal is shown before any execution could mask it.
    may_show = given is not None and item.type != "SECRET"
    if given is None and item.defaults is not None:
        given = bind(item, "defaults")(scope)
    if given is None and item.auto_select_first and choices:
        given = choices[:1] if item.type == "MULTISELECT" else choices[0]
    if given is None and item.required:
        raise ValueError(f"it is required ({item.type})")
    try:
        return None if given is None else item.accept(given, choices)
    except Unfit as unfit:
        raise (unfit if may_show else ValueError(f"expected {unfit.expected}")) from None


def nest(target: dict[str, Any], dotted: str, value: Any) -> None:
    """`a.b` is read as `inputs.a.b`, and likewise for labels."""
    *parents, last = dotted.split(".")
    inner = target
    for name in parents:
        inner = inner.setdefault(name, {})
        if not isinstance(inner, dict):
            target[dotted] = value
            return
    inner[last] = value


def bind_outputs(
    declared: Sequence[Output], given: Mapping[str, Any] | None = None
) -> Callable[[Scope], dict[str, Any]]:
    """Values in `given` take the place of the declared templates."""
    bound = [(output, bind(output, "value")) for output in declared]

    def render(scope: Scope) -> dict[str, Any]:
        values = {}
        for output, value_of in bound:
            try:
                value = given[output.id] if given and output.id in given else value_of(scope)
                values[output.id] = (
                    convert(output.type, value) if output.type and value is not None else value
                )
            except (ValueError, ExpressionError) as error:
                if output.required:
                    raise ExpressionError(
                        f"output '{output.id}': {getattr(error, 'message', error)}"
                    ) from None
                continue
            if output.type == "SECRET" and values[output.id]:
                scope.conceal(values[output.id])
        return values

    return render


def inputs_schema(declared: Sequence[Input]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {item.id: item.json_schema() for item in declared},
        "required": [item.id for item in declared if item.must_be_given],
    }

"""Flows as tools that a model may call."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from stanchion.actions.prompt.completions import Invocation
from stanchion.flow.attempt import Attempt
from stanchion.flow.fields import Model
from stanchion.flow.json_schema import violations


class Tool(Model, kw_only=True):
    """A flow that the model may run. Its inputs are the arguments, and its outputs the result."""

    flow_id: Annotated[str, "The flow's id."]
    namespace: Annotated[str | None, "By default, this flow's."] = None
    description: Annotated[str | None, "What the model is told; by default the flow's description."] = None


class Toolbox:
    def __init__(self, tools: Sequence[Tool], attempt: Attempt) -> None:
        #: As the request lists them.
        self.declarations: list[dict[str, Any]] = []
        #: The flows that were started, with their inputs.
        self.calls: list[dict[str, Any]] = []
        self._attempt = attempt
        self._flows: dict[str, tuple[str, str, dict[str, Any]]] = {}
        for tool in tools:
            namespace = tool.namespace or attempt.namespace
            description, schema = attempt.describe_flow(namespace, tool.flow_id)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.flow_id)[:60]  # All that the protocol allows.
            if name in self._flows:
                name += f"_{len(self._flows) + 1}"
            self._flows[name] = namespace, tool.flow_id, schema
            function = {"name": name, "description": tool.description or description, "parameters": schema}
            self.declarations.append({"type": "function", "function": function})

    async def use(self, invocation: Invocation) -> dict[str, Any]:
        """The model hears of its own mistakes, and may try again. A flow's failure is raised."""
        if invocation.name not in self._flows:
            return {"error": f"There is no tool named {invocation.name}"}
        namespace, flow_id, schema = self._flows[invocation.name]
        written = invocation.arguments or {}
        try:
            inputs = (
                msgspec.json.decode(written, type=dict[str, Any]) if isinstance(written, str) else written
            )
        except ValueError as error:
            return {"error": f"The arguments are not a JSON object: {error}"}
        if problems := violations({"additionalProperties": False, **schema}, inputs):
            return {"error": f"The arguments are not valid: {'; '.join(problems)}"}
        self.calls.append({"namespace": namespace, "flowId": flow_id, "inputs": inputs})
        return await self._attempt.call_flow(namespace, flow_id, inputs)

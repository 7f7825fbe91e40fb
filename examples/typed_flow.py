"""A flow built from typed objects, with functions passed directly. Run it with `python typed_flow.py`."""

import stanchion
from stanchion import Flow, Input, Output, Retry
from stanchion.tasks import Accepted, Log, Python


def reserve(sku: str) -> dict[str, str]:
    """A plain function runs in a worker process, where a timeout can stop it."""
    if stanchion.context().attempt < 3:
        raise stanchion.Failure("WAREHOUSE_BUSY", "Stock is being counted", retryable=True)
    return {"reservation": f"R-{sku}"}


async def confirm(reservation: str) -> str:
    """An async one runs on the engine's event loop."""
    return f"{reservation} is confirmed"


flow = Flow(
    id="typed_flow",
    namespace="examples",
    inputs=[Input(id="sku", type="STRING")],
    accepted=Accepted(untold="The script prints how it ends."),
    tasks=[
        Python(
            id="reserve",
            function=reserve,
            args={"sku": "{{ inputs.sku }}"},
            timeout="30s",
            idempotent=True,
            retry=Retry(codes=["transient"], type="exponential", interval="100ms", max_retries=5),
        ),
        Python(id="confirm", function=confirm, args=["{{ outputs.reserve.reservation }}"]),
        Log(id="report", message="{{ outputs.confirm.value }}"),
    ],
    outputs=[Output(id="message", value="{{ outputs.confirm.value }}")],
)

if __name__ == "__main__":
    execution = stanchion.run(flow, inputs={"sku": "A-100"})
    print(execution.state, execution.error or execution.outputs["message"])

"""A flaky provisioning service, and flows that get through it."""

from pathlib import Path
from typing import NamedTuple

from stanchion.demo.provisioning import FLAKY_DEVICE, UNBILLABLE_DEVICE, provisioning_service

__all__ = ["CRASH_FLOW", "PROVISION_FLOW", "SCENES", "Scene", "provisioning_service"]

#: Its inputs are `base`, the service's URL, and `device`.
PROVISION_FLOW = Path(__file__).with_name("flows") / "provision.yaml"
#: It needs no service.
CRASH_FLOW = PROVISION_FLOW.with_name("crash.yaml")


class Scene(NamedTuple):
    """One execution of the provisioning flow."""

    title: str
    story: str
    device: str
    ends: str


SCENES = (
    Scene(
        "1. Failures that the flow handles",
        "A SOAP fault is mapped and retried. A timeout takes an error link.",
        FLAKY_DEVICE,
        "SUCCESS",
    ),
    Scene(
        "2. A failure that needs you",
        "The device is activated, but billing stays down until the retries are spent.",
        UNBILLABLE_DEVICE,
        "FAILED",
    ),
)

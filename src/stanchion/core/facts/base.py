"""What all facts share."""

from typing import Any

import msgspec

from stanchion.core.errors import Error
from stanchion.core.state import (
    Execution,
)

Outputs = dict[str, Any] | None
Cited = Error | int | None
#: Counts the reruns after a crash, which spend no retry.
CRASHES = "crash"


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    def apply(self, execution: Execution) -> None:
        raise NotImplementedError

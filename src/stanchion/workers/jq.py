"""jq, in worker processes: it has no time limit of its own, and can read the environment."""

from typing import Any

from stanchion.errors import Failure
from stanchion.workers.data import to_json
from stanchion.workers.pool import QueuedPool
from stanchion.workers.worker import TimeLimit

# Parsed, a value takes many times the room of its text, and this bound also covers the interpreter.
_MEMORY_FACTOR = 8


class Jq(QueuedPool):
    async def run(self, expression: str, value: Any) -> list[Any]:
        """Everything that the expression yields for the value."""
        limit = TimeLimit("The expression", self.settings.jq_timeout, "EXPRESSION_ERROR", "JQ_TIMEOUT")
        try:
            job = ("jq", expression, to_json(value), self.settings.sandbox_memory * _MEMORY_FACTOR)
            results: list[Any] = await self.call(job, limit=limit)
        except Failure as failure:
            raise Failure("EXPRESSION_ERROR", f"jq failed: {failure.message}") from None
        except (TypeError, ValueError) as error:
            raise Failure("EXPRESSION_ERROR", f"jq cannot take this value: {error}") from None
        return results

"""Runs TypeScript in a sandbox."""

from collections.abc import Iterator
from typing import Annotated

from stanchion.flow.attempt import Attempt, FlowCode
from stanchion.flow.fields import Mark, Objection
from stanchion.flow.task import Action, Outputs, Slot
from stanchion.settings import Settings
from stanchion.workers.calling import as_outputs
from stanchion.workers.pool import Pool
from stanchion.workers.typescript import as_function, syntax_problem, typescript_job


class FunctionPool(Pool):
    """The workers of Function tasks."""


class Function(Action, kw_only=True):
    """Runs TypeScript, with no access to files or the network. The object it returns is its outputs."""

    code: Annotated[
        str, Mark.VERBATIM, "A function of `context`, its body, or a module that exports it by default."
    ]

    def objections(self) -> Iterator[Objection]:
        yield from super().objections()
        if problem := syntax_problem(as_function(self.code)):
            yield "code", problem

    def repeatable(self) -> bool:
        return True

    def slot(self, code: FlowCode) -> Slot:
        return "function"

    def default_timeout(self, settings: Settings) -> float:
        return settings.function_timeout

    async def run(self, attempt: Attempt) -> Outputs:
        job = typescript_job(as_function(self.code), [], attempt.settings.sandbox_memory)
        result = await attempt.shared(FunctionPool).call(job, attempt)
        return {} if result is None else as_outputs(result)

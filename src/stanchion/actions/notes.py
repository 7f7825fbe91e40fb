"""Actions that leave a note for people."""

from typing import Annotated

from stanchion.flow.attempt import InstantAttempt
from stanchion.flow.task import InstantAction, Outputs


class Comment(InstantAction, kw_only=True):
    """Writes to the execution's activity log."""

    message: Annotated[str, "Also written to the log."]

    def apply(self, attempt: InstantAttempt) -> None:
        attempt.comment(self.message)
        attempt.log("INFO", self.message)


class CreateTask(InstantAction, kw_only=True):
    """Records a to-do for a person, and moves on. Outputs: `id`, `title`, `assignee`."""

    title: Annotated[str, "What is to be done."]
    assignee: Annotated[str | None, "A user's name or e-mail address; by default, anyone."] = None

    def apply(self, attempt: InstantAttempt) -> Outputs:
        return {
            "id": attempt.create_todo(self.title, self.assignee),
            "title": self.title,
            "assignee": self.assignee,
        }

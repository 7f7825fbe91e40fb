"""The base of actions that spend their time waiting for another system."""

from stanchion.flow.attempt import FlowCode
from stanchion.flow.task import Action, Slot


class NetworkAction(Action, kw_only=True):
    def slot(self, code: FlowCode) -> Slot | None:
        return "network"

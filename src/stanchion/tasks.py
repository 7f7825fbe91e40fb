"""Every task type, and the models that go with them, for building flows in Python."""

from stanchion.actions.basic import Assert, Fail, Log, OutputValues, Return, Sleep
from stanchion.actions.email import Email
from stanchion.actions.function import Function
from stanchion.actions.http.download import Download
from stanchion.actions.http.request import Http
from stanchion.actions.notes import Comment, CreateTask
from stanchion.actions.prompt import Prompt
from stanchion.actions.python import Python
from stanchion.actions.scripts.python import PythonCommands, PythonScript
from stanchion.actions.scripts.shell import Shell, ShellScript
from stanchion.actions.slack import Slack
from stanchion.actions.sql import Sql
from stanchion.actions.storage import KvDelete, KvGet, KvGetKeys, KvSet, Write
from stanchion.actions.subflow import Subflow
from stanchion.actions.variables import Labels, SetVariables, UnsetVariables
from stanchion.flow.blocks import (
    AllowFailure,
    CheckFrequency,
    Dag,
    DagItem,
    ForEach,
    Graph,
    If,
    Loop,
    LoopUntil,
    Parallel,
    Sequential,
    Shield,
    Switch,
    While,
    WorkingDirectory,
)
from stanchion.flow.definition import Concurrency, Sla
from stanchion.flow.dependencies import Breaker, Dependency
from stanchion.flow.task import Accepted, Edge, MapperSource, Skippable, Verify
from stanchion.flow.triggers import ErrorTrigger, FlowTrigger, Schedule, Webhook
from stanchion.flow.waits import Approval, End, Pause, StopAndError, Wait

__all__ = [
    "Accepted",
    "AllowFailure",
    "Approval",
    "Assert",
    "Breaker",
    "CheckFrequency",
    "Comment",
    "Concurrency",
    "CreateTask",
    "Dag",
    "DagItem",
    "Dependency",
    "Download",
    "Edge",
    "Email",
    "End",
    "ErrorTrigger",
    "Fail",
    "FlowTrigger",
    "ForEach",
    "Function",
    "Graph",
    "Http",
    "If",
    "KvDelete",
    "KvGet",
    "KvGetKeys",
    "KvSet",
    "Labels",
    "Log",
    "Loop",
    "LoopUntil",
    "MapperSource",
    "OutputValues",
    "Parallel",
    "Pause",
    "Prompt",
    "Python",
    "PythonCommands",
    "PythonScript",
    "Return",
    "Schedule",
    "Sequential",
    "SetVariables",
    "Shell",
    "ShellScript",
    "Shield",
    "Skippable",
    "Sla",
    "Slack",
    "Sleep",
    "Sql",
    "StopAndError",
    "Subflow",
    "Switch",
    "UnsetVariables",
    "Verify",
    "Wait",
    "Webhook",
    "While",
    "WorkingDirectory",
    "Write",
]  # fmt: skip

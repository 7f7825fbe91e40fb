"""The built-in actions. Each is imported when a flow first names it; packages add theirs through the entry
point group `stanchion.actions`."""

from stanchion.flow.registry import STRUCTURE, Kind, Registry


def _kind(name: str, target: str, *kestra_names: str, **languages: str) -> Kind:
    return Kind(name, f"stanchion.actions.{target}", kestra_names, tuple(languages.items()))


def _script(name: str, target: str, kestra_name: str, **languages: str) -> Kind:
    return _kind(name, f"scripts.{target}", f"scripts.{kestra_name}", beforeCommands="shell", **languages)


ACTIONS = [
    _kind("Log", "basic:Log", "core.log.Log"),
    _kind("Return", "basic:Return", "core.debug.Return"),
    _kind("OutputValues", "basic:OutputValues", "core.output.OutputValues"),
    _kind("Assert", "basic:Assert", "core.execution.Assert"),
    _kind("Fail", "basic:Fail", "core.execution.Fail"),
    _kind("Sleep", "basic:Sleep", "core.flow.Sleep"),
    _kind("Comment", "notes:Comment"),
    _kind("CreateTask", "notes:CreateTask"),
    _kind("SetVariables", "variables:SetVariables", "core.execution.SetVariables"),
    _kind("UnsetVariables", "variables:UnsetVariables", "core.execution.UnsetVariables"),
    _kind("Labels", "variables:Labels", "core.execution.Labels"),
    _kind("KvSet", "storage:KvSet", "core.kv.Set"),
    _kind("KvGet", "storage:KvGet", "core.kv.Get"),
    _kind("KvDelete", "storage:KvDelete", "core.kv.Delete"),
    _kind("KvGetKeys", "storage:KvGetKeys", "core.kv.GetKeys"),
    _kind("Write", "storage:Write", "core.storage.Write"),
    _kind("Subflow", "subflow:Subflow", "core.flow.Subflow"),
    _kind("Http", "http.request:Http", "core.http.Request"),
    _kind("Download", "http.download:Download", "core.http.Download"),
    _kind("Function", "function:Function", code="typescript"),
    _kind("Python", "python:Python"),
    _script("Shell", "shell:Shell", "shell.Commands", commands="shell"),
    _script("ShellScript", "shell:ShellScript", "shell.Script", script="shell"),
    _script("PythonScript", "python:PythonScript", "python.Script", script="python"),
    _script("PythonCommands", "python:PythonCommands", "python.Commands", commands="shell"),
    _kind(
        "Sql",
        "sql.action:Sql",
        *(
            f"jdbc.{database}.{kind}"
            for database in ("postgresql", "sqlite")
            for kind in ("Query", "Queries")
        ),
        sql="sql",
    )._replace(merges_types=True),
    _kind(
        "Slack",
        "slack:Slack",
        "slack.notifications.SlackIncomingWebhook",
        "slack.SlackIncomingWebhook",
        "notifications.slack.SlackIncomingWebhook",
    ),
    _kind("Email", "email.action:Email", "email.MailSend", "notifications.mail.MailSend"),
    _kind("Prompt", "prompt.action:Prompt"),
]

#: By a part of the name of a Kestra type that is not supported; the first match counts.
_EQUIVALENTS = {
    ".EachSequential": "ForEach",
    ".EachParallel": "ForEach with 'concurrencyLimit: 0'",
    ".ForEachItem": "Loop around a Subflow",
    ".LocalFiles": "'inputFiles' and 'outputFiles' on the WorkingDirectory",
    ".Purge": "the setting STANCHION_RETENTION, or a key's 'ttl'",
    ".runner.": "the script's own 'taskRunner'",
    ".core.namespace.": "'inputFiles', or Python beside the flow file",
    ".core.debug.": "Log",
    ".core.log.": "Log, with errorLogs()",
    ".core.state.": "KvSet or KvGet",
    ".core.flow.": "Subflow or Sequential",
    ".core.storage.": "Write, with read()",
    ".core.execution.": "End, Fail or Labels",
    ".jdbc.": "Sql (PostgreSQL and SQLite), or Python with that database's driver",
    ".scripts.": "Shell, with a 'containerImage'",
    ".docker.": "Shell, with a 'containerImage'",
    ".slack.": "Slack",
    "mail.": "Email",
    ".openai.": "Prompt",
    ".ai.": "Prompt",
    ".graalvm.": "Function or Python",
    ".transform.": "Function",
    ".git.": "Shell",
    "": "Http for a service's API, or Python with its library",
}

TASKS = Registry("task", [*ACTIONS, *STRUCTURE], _EQUIVALENTS, entry_point_group="stanchion.actions")

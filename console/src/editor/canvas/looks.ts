/** The icon of each type, and the line that sums up a task. */

import { Box, Braces, Code, Database, Download, Flag, Folder, GitBranch, GitFork, Globe } from "lucide-react";
import { CircleX, Hourglass, ListChecks, ListOrdered, ListTodo, type LucideIcon, Mail } from "lucide-react";
import {
  MessageSquare,
  Network,
  OctagonX,
  Pause,
  Play,
  Repeat,
  ScrollText,
  Shield,
  Sparkles,
} from "lucide-react";
import { FileText, KeyRound, LifeBuoy, Split, Tag, Terminal, Timer, UserCheck, Workflow } from "lucide-react";
import type { Tone } from "../../ui";
import { asData, asList, asText } from "../model/data";
import { FLOW, type Task } from "../model/outline";

const LOOKS: [Tone, LucideIcon, string[]][] = [
  ["success", Play, ["Flow"]],
  ["accent", Globe, ["Http"]],
  ["accent", Download, ["Download"]],
  ["accent", ScrollText, ["Log"]],
  ["accent", Code, ["Function", "Python", "PythonScript", "PythonCommands"]],
  ["accent", Terminal, ["Shell", "ShellScript", "Commands", "Script"]],
  ["accent", Database, ["Sql"]],
  ["accent", Mail, ["Email"]],
  ["accent", MessageSquare, ["Slack", "Comment"]],
  ["accent", Sparkles, ["Prompt"]],
  ["accent", Workflow, ["Subflow"]],
  ["accent", Braces, ["Return", "OutputValues", "SetVariables", "UnsetVariables"]],
  ["accent", KeyRound, ["KvSet", "KvGet", "KvDelete", "KvGetKeys"]],
  ["accent", FileText, ["Write"]],
  ["accent", Tag, ["Labels"]],
  ["accent", ListChecks, ["Assert"]],
  ["accent", ListTodo, ["CreateTask"]],
  ["accent", Timer, ["Sleep"]],
  ["accent", CircleX, ["Fail"]],
  ["neutral", ListOrdered, ["Sequential"]],
  ["neutral", GitFork, ["Parallel"]],
  ["neutral", Network, ["Graph", "Dag"]],
  ["neutral", Split, ["If"]],
  ["neutral", GitBranch, ["Switch"]],
  ["neutral", Folder, ["WorkingDirectory"]],
  ["neutral", LifeBuoy, ["AllowFailure"]],
  ["success", Shield, ["Shield"]],
  ["warning", Repeat, ["ForEach", "Loop", "LoopUntil", "While"]],
  ["waiting", Pause, ["Pause"]],
  ["waiting", Hourglass, ["Wait"]],
  ["waiting", UserCheck, ["Approval"]],
  ["neutral", Flag, ["End"]],
  ["danger", OctagonX, ["StopAndError"]],
];

export function lookOfType(type: string): { tone: Tone; icon: LucideIcon } {
  const [tone, icon] = LOOKS.find(([, , types]) => types.includes(type)) ?? ["accent", Box];
  return { tone, icon };
}

const TELLING = ["uri", "url", "message", "condition", "value", "function", "flowId", "title", "duration"];
const ALSO_TELLING = ["errorCode", "errorMessage", "signal", "subject", "format", "values", "sql", "key"];

export const nameOf = (task: Task): string => asText(task.data.displayName) || task.id || "No id";

export function detailOf({ key, type, data }: Task): string {
  if (key === FLOW) {
    const triggers = asList(data.triggers).map((trigger) => asText(asData(trigger).type).split(".").at(-1));
    return triggers.length ? `Starts on ${triggers.join(", ")}` : "Started by hand";
  }
  const telling = [...TELLING, ...ALSO_TELLING].map((name) => asText(data[name])).find(Boolean);
  return [type || "No type", telling?.slice(0, 80)].filter(Boolean).join(" · ");
}

import type { Schemas } from "../api/client";

export type TaskRun = Schemas["TaskRun"];
export type Attempt = Schemas["Attempt"];

export interface Row {
  run: TaskRun;
  depth: number;
  isBlock: boolean;
}

export const retriesOf = (run: TaskRun) => Math.max(0, run.attempts.length - 1);

export const hasTrouble = (run: TaskRun) => !!run.error || run.attempts.some((attempt) => attempt.error);

/** Each block is followed by what ran in it. With `matches`, only those runs and the blocks around them. */
export function treeRows(
  runs: TaskRun[],
  collapsed: Set<number>,
  matches?: (run: TaskRun) => boolean,
): Row[] {
  const children = new Map<number, TaskRun[]>();
  for (const run of runs) {
    const siblings = children.get(run.parent);
    if (siblings) siblings.push(run);
    else children.set(run.parent, [run]);
  }
  const rows: Row[] = [];
  function visit(run: TaskRun, depth: number) {
    const inside = children.get(run.number);
    const length = rows.push({ run, depth, isBlock: !!inside });
    inside?.forEach((child) => visit(child, depth + 1));
    if (matches && rows.length === length && !matches(run)) rows.pop();
    else if (collapsed.has(run.number)) rows.length = length;
  }
  children.get(0)?.forEach((run) => visit(run, 0));
  return rows;
}

/** The name of a branch that is off the normal path. */
export function branchLabel(branch: string): string | undefined {
  if (branch === "errors" || branch === "error" || branch.startsWith("onError")) return "On error";
  return { finally: "Finally", afterExecution: "After execution", undo: "Undo", verify: "Verify" }[branch];
}

const DECISIONS: Record<string, string> = {
  retry: "Retry",
  exhausted: "Retries exhausted",
  not_retryable: "Not retryable",
  no_match: "No retry",
  verified: "Verified",
};

export const decisionLabel = (decision: string) => DECISIONS[decision] ?? decision;

const VERIFICATIONS: Record<string, string> = {
  CHECKING: "Checking whether it took effect",
  HAPPENED: "The check shows that it took effect",
  ABSENT: "The check shows that it had no effect",
  UNKNOWN: "The check could not tell whether it took effect",
};

/** What the task's `verify` found after this attempt. */
export const verificationText = ({ verified }: Attempt) => (verified ? VERIFICATIONS[verified] : undefined);

/** The engine's reason, in a sentence. */
export function decisionText({ decision, reason }: Attempt): string | undefined {
  if (!decision || decision === "verified") return undefined;
  if (decision === "retry") return reason?.replace(/^r/, "R");
  return `${decision === "exhausted" ? "Gave up" : "Not retried"}: ${reason}`;
}

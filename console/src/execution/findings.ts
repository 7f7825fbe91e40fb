import type { Overview, Step } from "./queries";
import type { TaskRun } from "./runs";

export const stepsFor = (execution: Overview, run: TaskRun): Step[] =>
  execution.nextSteps.filter((step) =>
    step.action === "child"
      ? step.executionId === run.attempts.at(-1)?.childId
      : step.taskId === run.taskId && String(step.indexes) === String(run.indexes),
  );

/** The task runs that explain the execution's state, the most telling first. Blocks only carry their children's. */
export function findings(execution: Overview, runs: TaskRun[]): TaskRun[] {
  const byNumber = new Map(runs.map((run) => [run.number, run]));
  const explained = new Set(
    runs.filter((run) => byNumber.get(run.parent)?.state === run.state).map((run) => run.parent),
  );
  const innermost = runs.filter((run) => !explained.has(run.number));
  const reachedTheTop = (run?: TaskRun): boolean =>
    !run || (run.state === "FAILED" && !run.handled && reachedTheTop(byNumber.get(run.parent)));

  if (!execution.endedAt)
    return innermost.filter(
      (run) => ["RETRYING", "PAUSED"].includes(run.state) && (run.wait || run.held || run.attempts.length),
    );
  if (execution.state === "WARNING") return innermost.filter((run) => run.error && run.state !== "SKIPPED");
  if (execution.state === "SUCCESS") return [];
  const isCause = (run: TaskRun) => Number(run.taskId === execution.error?.taskId);
  return innermost.filter(reachedTheTop).sort((a, b) => isCause(b) - isCause(a));
}

import { expect, test } from "vitest";
import { findings } from "./findings";
import type { Overview } from "./queries";
import type { TaskRun } from "./runs";

const run = (number: number, parent: number, taskId: string, state: string, handled = false) =>
  ({ number, parent, taskId, state, handled }) as TaskRun;

test("a failure is put down to the task that caused it, not to its block or a handled one", () => {
  const execution = { state: "FAILED", endedAt: "then", error: { taskId: "bill" } } as Overview;
  const runs = [
    run(1, 0, "steps", "FAILED"),
    run(2, 1, "guarded", "FAILED", true),
    run(3, 2, "test", "FAILED"),
    run(4, 1, "mail", "FAILED"),
    run(5, 1, "bill", "FAILED"),
    run(6, 1, "shield", "SUCCESS"),
    run(7, 6, "text", "FAILED"),
  ];
  expect(findings(execution, runs).map((each) => each.taskId)).toEqual(["bill", "mail"]);
});

import { expect, test } from "vitest";
import { treeRows, type TaskRun } from "./runs";

// Two blocks side by side, whose tasks started in turns.
const runs = [
  [1, 0],
  [2, 0],
  [3, 1],
  [4, 2],
  [5, 1],
].map(([number, parent]) => ({ number, parent }) as TaskRun);
const numbers = (...options: [Set<number>, ((run: TaskRun) => boolean)?]) =>
  treeRows(runs, ...options).map((row) => row.run.number);

test("tasks stand under their block", () => expect(numbers(new Set())).toEqual([1, 3, 5, 2, 4]));

test("a collapsed block hides its tasks", () => expect(numbers(new Set([1]))).toEqual([1, 2, 4]));

test("a filter keeps the blocks around what matches", () => {
  expect(numbers(new Set(), (run) => run.number === 5)).toEqual([1, 5]);
  expect(numbers(new Set([1]), (run) => run.number === 5)).toEqual([1]);
});

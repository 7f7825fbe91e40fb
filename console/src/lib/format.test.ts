import { expect, test } from "vitest";
import { duration, relative, taskName } from "./format";

test.each([
  [0, "0 ms"],
  [999.7, "1 s"],
  [1540, "1.5 s"],
  [59_700, "1 min"],
  [119_600, "2 min"],
  [90_000, "1 min 30 s"],
  [3_599_900, "1 h"],
  [90_000_000, "1 d 1 h"],
])("%d ms reads %s", (ms, text) => expect(duration(ms)).toBe(text));

test("a time is told from now, in either direction", () => {
  expect(relative(0, 3000)).toBe("just now");
  expect(relative(0, 250_000)).toBe("4 min ago");
  expect(relative(5000, 0)).toBe("in 5 s");
});

test("a task in a loop is named with its values", () => {
  expect(taskName({ taskId: "ship", values: ["eu", "7"] })).toBe("ship [eu, 7]");
});

import { expect, test } from "vitest";
import { timescale } from "./timescale";

const whole = { from: 0, to: 300_200 };
const attempts = [
  { from: 0, to: 100 },
  { from: 300_100, to: 300_200 },
];

test("a long wait is folded, so the attempts around it stay visible", () => {
  const { place, folds } = timescale(whole, attempts, true);
  expect(folds).toEqual([{ from: 100, to: 300_100 }]);
  expect([0, 100, 300_100, 300_200].map((at) => place(at).toFixed(2))).toEqual([
    "0.00",
    "0.25",
    "0.75",
    "1.00",
  ]);
});

test("to scale, time is linear and the ticks are round", () => {
  const { place, ticks } = timescale(whole, attempts, false);
  expect(place(150_100)).toBe(0.5);
  expect(ticks).toEqual([0, 120_000, 240_000]);
});

test("an execution that took no time has a place", () => {
  expect(timescale({ from: 5, to: 5 }, [], true).place(5)).toBe(0);
});

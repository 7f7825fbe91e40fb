import { expect, test } from "vitest";
import { CARD, dropAt, neighbour, type Rectangle } from "./drawing";
import { layOut } from "./layout";
import { isInside, type Outline, readOutline } from "./outline";
import { progressOf, type TaskRun, wasTaken } from "./progress";

const EVERY_BLOCK = `
id: f
tasks:
  - {id: first, type: Log, onError: [{codes: [X], tasks: [{id: mend, type: Log}]}]}
  - id: graph
    type: Graph
    tasks:
      - {id: call, type: Http, next: [use], onError: [{codes: [FULL], goto: note}]}
      - {id: use, type: ForEach, tasks: [{id: each, type: Log}], next: [{goto: done, when: x}]}
      - {id: note, type: Log, next: [done]}
      - {id: done, type: Log}
  - {id: if, type: io.kestra.plugin.core.flow.If, then: [{id: yes, type: Log}], finally: [{id: tidy, type: Log}]}
  - {id: switch, type: Switch, cases: {A: [{id: a, type: Log}]}, defaults: [{id: b, type: Log}]}
  - {id: parallel, type: Parallel, tasks: [{id: p, type: Log}, {id: q, type: Log}], errors: [{id: e, type: Log}]}
  - {id: dag, type: Dag, tasks: [{task: {id: d1, type: Log}}, {task: {id: d2, type: Log}, dependsOn: [d1, lost]}]}
  - {id: shield, type: Shield, task: {id: guarded, type: Http, undo: [{id: back}], verify: {task: {id: look}}}, error: [{id: sorry, type: Log}]}
  - {id: pause, type: Pause, onPause: {id: tell, type: Log}}
errors: [{id: alert, type: Log}]
finally: [{id: last, type: Log}]
`;

const outline = readOutline(EVERY_BLOCK) as Outline;
const drawing = layOut(outline, true);
const card = (key: string) => ({
  x: NaN,
  y: NaN,
  ...drawing.cards.find(({ task }) => task.key === key),
  ...CARD,
});
const overlap = (one: Rectangle, other: Rectangle) =>
  one.x < other.x + other.width &&
  other.x < one.x + one.width &&
  one.y < other.y + other.height &&
  other.y < one.y + one.height;

test.each([true, false])(
  "every task has a card of its own, inside the frames of its blocks only (editing: %s)",
  (editing) => {
    const { cards, frames } = layOut(outline, editing);
    expect(cards.map(({ task }) => task.key).sort()).toEqual([...outline.tasks.keys()].sort());
    for (const one of cards) {
      const area = { ...one, ...CARD };
      expect(cards.filter((other) => overlap(area, { ...other, ...CARD }))).toEqual([one]);
      for (const frame of frames) expect(overlap(area, frame)).toBe(isInside(one.task, frame.task));
    }
  },
);

test("the normal path runs straight down, and the error path lies to its right", () => {
  expect([card("use").x, card("done").x]).toEqual([card("call").x, card("call").x]);
  expect(card("note").x).toBeGreaterThan(card("call").x);
  expect(card("mend").x).toBeGreaterThan(card("first").x);
});

test("branches are named", () => {
  expect(drawing.labels.map(({ text }) => text)).toEqual(
    expect.arrayContaining([
      "On error: X",
      "On error: FULL",
      "If x",
      "Then",
      "Else",
      "Case A",
      "Undo",
      "Verify",
      "Success",
      "Error",
      "On error",
      "Finally",
    ]),
  );
});

test("a graph with a cycle still draws", () => {
  const text =
    "tasks: [{id: g, type: Graph, tasks: [{id: a, next: [constructor, a]}, {id: constructor, next: [a]}]}]";
  const { cards } = layOut(readOutline(text) as Outline, true);
  expect(cards.map(({ x, y }) => Number.isFinite(x + y))).toEqual([true, true, true, true]);
});

test("a drop goes into a Shield, or to the nearest gap", () => {
  const middle = (key: string, down: number) => ({ x: card(key).x + CARD.width / 2, y: card(key).y + down });
  expect(dropAt(drawing, middle("shield", 30))?.place).toMatchObject({ owner: "shield", keys: ["task"] });
  expect(dropAt(drawing, middle("yes", 70))?.place).toMatchObject({
    owner: "if",
    keys: ["then"],
    after: "yes",
  });
  expect(dropAt(drawing, middle("yes", 30), outline.tasks.get("if"))).toBeUndefined();
});

test("arrow keys walk the drawing", () => {
  expect(neighbour(drawing, "p", "ArrowRight")?.key).toBe("q");
  expect(neighbour(drawing, "graph", "ArrowDown")?.key).toBe("call");
});

test("the path taken follows the error link, and not the failed task's next", () => {
  const ok = (taskId: string): TaskRun => ({ taskId, state: "SUCCESS" });
  const progress = progressOf([
    ...["first", "graph", "note", "done"].map(ok),
    { taskId: "call", state: "FAILED", handled: true },
  ]);
  const taken = drawing.wires.filter((wire) => wire.link && wasTaken(wire, progress, outline));
  expect(taken.map(({ from, to }) => `${from} ${to}`)).toEqual(["call note", "note done"]);
});

test("a task in a loop shows its worst run", () => {
  const runs = ["SUCCESS", "FAILED", "SUCCESS"].map((state) => ({ taskId: "each", state }));
  expect(progressOf(runs).get("each")).toMatchObject({ run: { state: "FAILED" }, runs: 3, failed: 1 });
});

test("the path goes straight past an undo, which leads nowhere", () => {
  const progress = progressOf(["guarded", "back"].map((taskId) => ({ taskId, state: "SUCCESS" })));
  const { wires } = layOut(outline, false);
  const onward = wires.filter((wire) => wire.from === "guarded" && wire.unless);
  expect(onward.map((wire) => wasTaken(wire, progress, outline))).toEqual([true, true]);
  expect(wires.filter((wire) => wire.from === "back")).toEqual([]);
});

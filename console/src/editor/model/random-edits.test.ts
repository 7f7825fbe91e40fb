import { expect, test } from "vitest";
import { asList, targetOf } from "./data";
import { connect, linkOnError, successorsOf } from "./edges";
import { type Edit, Refused, setValue } from "./edit";
import { layOut } from "./layout";
import { dependenciesOf, isInside, type Outline, readOutline } from "./outline";
import { addRecovery, addTask, moveTask, placeAfter, placeIn, removeTask, wrapInShield } from "./structure";
import { rewrite } from "./text";

const START = `id: f   # the flow
tasks:
  # about a
  - id: a
    type: Log  # of a

  # about p
  - id: p
    type: Parallel
    tasks:
      # about b
      - {id: b, type: Log}
      - id: c  # of c
        type: Log
`;
const TYPES = ["Log", "Log", "Graph", "Dag", "If", "Shield", "Sequential"];

test.each([1, 2, 3, 4, 5, 6, 7, 8])(
  "no series of edits loses a task or a comment, or leaves an edge dangling (seed %i)",
  (seed) => {
    const pick = <Item>(items: Item[]) => items[(seed = (seed * 48271) % 2147483647) % items.length] as Item;
    let text = START;
    for (let step = 0; step < 50; step++) {
      const before = readOutline(text) as Outline;
      const tasks = [...before.tasks.values()];
      const task = pick(tasks.slice(1));
      const sibling = pick(task.lane?.tasks ?? []);
      const place = pick([placeAfter(pick(tasks)), placeIn(pick(tasks.flatMap((each) => each.lanes)))]);
      const fresh = { id: `n${step}`, type: pick(TYPES) };
      const inside = tasks.filter((each) => isInside(each, task)).map((each) => each.id);
      const removal = inside.every((id) => id.startsWith("n"))
        ? [[removeTask(task.key), inside] as const]
        : [];
      const [edit, removed = []] = pick<readonly [Edit, string[]?]>([
        [addTask(fresh, place)],
        [addRecovery(task.key, fresh)],
        [moveTask(task.key, place)],
        [wrapInShield(task.key)],
        [connect(task.key, sibling.key)],
        [linkOnError(task.key, sibling.key)],
        [setValue(task.key, ["description"], "two\nlines\n")],
        ...removal,
      ]);
      try {
        text = rewrite(text, edit);
      } catch (error) {
        expect(error).toBeInstanceOf(Refused);
        continue;
      }
      const after = readOutline(text) as Outline;
      expect(
        tasks.filter(({ key }) => !after.tasks.has(key)).map(({ id }) => id),
        text,
      ).toEqual(removed);
      expect(text.match(/#.*/g)?.sort(), text).toEqual(START.match(/#.*/g)?.sort());
      for (const each of after.tasks.values()) {
        const links = asList(each.data.onError).map(targetOf).filter(Boolean);
        const named = [...successorsOf(each), ...links, ...dependenciesOf(each)];
        expect(each.lane?.tasks.map(({ id }) => id) ?? [], text).toEqual(expect.arrayContaining(named));
      }
    }
    const outline = readOutline(text) as Outline;
    expect(layOut(outline, true).cards).toHaveLength(outline.tasks.size);
  },
  20_000,
);

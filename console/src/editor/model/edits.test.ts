import { describe, expect, test } from "vitest";
import { valueAt } from "./data";
import { Draft } from "./draft";
import { bypass, connect, disconnect, linkOnError, setCondition } from "./edges";
import { all, type Edit, rename, setValue } from "./edit";
import { addStrategy, changeStrategy, continueOnFailure, removeStrategy, stopOnFailure } from "./failure";
import { FLOW, readOutline } from "./outline";
import { addRecovery, addTask, moveTask, removeTask, wrapInShield } from "./structure";
import { fromYaml, rewrite, toYaml } from "./text";

const TYPED = `# What the flow is for.
id:   sync      # aligned
tasks:
  # About fetch.
  - id: fetch
    type: Http
    uri: 'https://example.com'   # quoted
    json: {zip: 01234, price: 1.10, big: 123456789012345678}

  # About store.
  - {id: store, type: Log, message: "{{ outputs.fetch.body }}"}
  - id: note
    type: Log
    message: >
      folded
      text
`;

const task = (id: string, rest = {}) => ({ id, type: "Log", ...rest });
const flow = (...tasks: object[]) => toYaml({ id: "f", tasks }) + "\n";
const graph = (...tasks: object[]) => flow({ id: "g", type: "Graph", tasks });
const after = (text: string, ...edits: Edit[]) => valueAt(fromYaml(rewrite(text, all(...edits))), ["tasks"]);
const inGraph = (text: string, ...edits: Edit[]) => valueAt(after(text, ...edits), [0, "tasks"]);
const TOP = { owner: FLOW, keys: ["tasks"] };
const G = { owner: "g", keys: ["tasks"] };

describe("the text", () => {
  test("changes only in the line that is edited", () => {
    expect(rewrite(TYPED, setValue("fetch", ["timeout"], "30s"))).toBe(
      TYPED.replace("678}\n", "678}\n    timeout: 30s\n"),
    );
    expect(rewrite(TYPED, setValue("store", ["message"], "hi"))).toBe(
      TYPED.replace("{{ outputs.fetch.body }}", "hi"),
    );
  });

  test("keeps a value's quotes and comment", () => {
    expect(rewrite(TYPED, setValue("fetch", ["uri"], "x"))).toMatch(/uri: 'x' +# quoted/);
  });

  test("keeps comments with their tasks, and numbers as they were spelt, when tasks move", () => {
    const moved = rewrite(TYPED, moveTask("fetch", { ...TOP, after: "note" }));
    expect(moved).toMatch(/# About store.\n {2}- \{id: store.*# About fetch.\n {2}- id: fetch/s);
    const linked = rewrite(TYPED, linkOnError("fetch", "note"));
    for (const text of [moved, linked]) {
      expect(text).toContain("{zip: 01234, price: 1.10, big: 123456789012345678}");
      expect(text.match(/#.*/g)?.sort()).toEqual(TYPED.match(/#.*/g)?.sort());
    }
  });

  test("follows the file's way of indenting lists", () => {
    expect(rewrite("id: f\ntasks:\n- id: a\n  type: Log\n", addTask(task("b"), TOP))).toBe(
      "id: f\ntasks:\n- id: a\n  type: Log\n- id: b\n  type: Log\n",
    );
    expect(rewrite("id: f\ntasks: []\n", addTask(task("b"), TOP))).toBe(
      "id: f\ntasks:\n  - id: b\n    type: Log\n",
    );
  });

  test.each(["{{ a }}", "true", "12", "a: b", "# no", "two\nlines\n", " padded ", "*"])(
    "keeps %j as text",
    (text) => {
      expect(after(flow(task("a", { message: "x" })), setValue("a", ["message"], text))).toEqual([
        task("a", { message: text }),
      ]);
    },
  );

  test("writes code as a block of lines", () => {
    expect(rewrite("id: f\ntasks: [{id: a}]\n", setValue("a", ["code"], "one\ntwo\n"))).toBe(
      "id: f\ntasks:\n  - id: a\n    code: |\n      one\n      two\n",
    );
  });

  test("spares the anchor when what it lends is edited", () => {
    const text =
      "id: f\ntasks:\n  - &a {id: a, type: Log, retry: &r {maxRetries: 1}}\n  - {id: b, type: Log, retry: *r}\n  - {<<: *a, id: c}\n";
    const tasks = after(
      text,
      changeStrategy("b", 0, { maxRetries: 2 }),
      changeStrategy("c", 0, { interval: 3 }),
    );
    expect([0, 1, 2].map((at) => valueAt(tasks, [at, "retry"]))).toEqual([
      { maxRetries: 1 },
      { maxRetries: 2 },
      { maxRetries: 1, interval: 3 },
    ]);
  });

  test("has no outline while it is not YAML", () => {
    expect(readOutline("tasks: [")).toBeUndefined();
    expect(readOutline("tasks: *none")).toBeUndefined();
    expect(readOutline("tasks: [1, {}, {id: a}, {id: a}]")?.tasks.size).toBe(4);
  });
});

describe("an error link", () => {
  const abc = flow(task("a"), task("b"), task("c"));

  test("turns a list into a Graph that runs in the same order", () => {
    expect(inGraph(abc, linkOnError("a", "c"))).toEqual([
      task("a", { next: ["b"], onError: [{ codes: ["*"], goto: "c" }] }),
      task("b", { next: ["c"] }),
      task("c"),
    ]);
  });

  test("can take its target off the normal path", () => {
    expect(inGraph(abc, linkOnError("a", "b"), bypass("b"))).toEqual([
      task("a", { next: ["c"], onError: [{ codes: ["*"], goto: "b" }] }),
      task("b", { next: ["c"] }),
      task("c"),
    ]);
  });

  test("gives an ending in the middle a block, since an ending may have no next", () => {
    const end = { id: "end", type: "End", runIf: "{{ x }}" };
    expect(valueAt(inGraph(flow(task("a"), end, task("c")), linkOnError("a", "c")), [1])).toEqual({
      id: "end_block",
      type: "Sequential",
      tasks: [end],
      next: ["c"],
    });
  });

  test("does not repeat a selector", () => {
    const links = valueAt(inGraph(abc, linkOnError("a", "b"), linkOnError("a", "c")), [0, "onError"]);
    expect(links).toEqual([
      { codes: ["*"], goto: "b" },
      { codes: ["transient"], goto: "c" },
    ]);
  });

  test("does not turn handlers into a Graph, where one failure would stop the rest", () => {
    const text = toYaml({ id: "f", tasks: [task("t")], finally: [task("a"), task("b")] });
    expect(() => rewrite(text, linkOnError("a", "b"))).toThrow("'finally' cannot become a Graph");
  });

  test("is refused across branches", () => {
    const text = flow(task("a"), { id: "if", type: "If", then: [task("b")] });
    expect(() => rewrite(text, linkOnError("a", "b"))).toThrow("not in the same branch");
  });

  test("goes with its last recovery task, rather than swallow the failure", () => {
    const text = rewrite(flow(task("a")), addRecovery("a", task("r")));
    expect(after(text)).toEqual([task("a", { onError: [{ codes: ["*"], tasks: [task("r")] }] })]);
    expect(after(text, removeTask("r"))).toEqual([task("a")]);
  });
});

describe("in a Graph", () => {
  const when = { goto: "b", when: "{{ x }}" };
  const text = graph(
    task("a", { next: [when], onError: [{ goto: "c" }] }),
    task("b", { next: ["c"] }),
    task("c"),
  );

  test("a task added on an edge keeps the edge's condition", () => {
    expect(inGraph(text, addTask(task("n"), { ...G, after: "a", before: "b" }))).toMatchObject([
      { next: [{ ...when, goto: "n" }] },
      { id: "n", next: ["b"] },
      {},
      {},
    ]);
  });

  test("removing a task closes the gap and drops the links to it", () => {
    expect(inGraph(text, removeTask("b"))).toMatchObject([{ next: [{ ...when, goto: "c" }] }, {}]);
    expect(inGraph(text, removeTask("c"))).toEqual([task("a", { next: [when] }), task("b")]);
  });

  test("removing a task keeps the conditions of its edges", () => {
    const longer = rewrite(text, addTask(task("n"), { ...G, before: "a" }));
    expect(valueAt(inGraph(longer, removeTask("a")), [0])).toEqual(task("n", { next: [when] }));
  });

  test("a task that leaves loses its edges", () => {
    expect(valueAt(after(text, moveTask("a", TOP)), [1])).toEqual(task("a"));
  });

  test("a Shield takes the place of its task", () => {
    expect(inGraph(text, wrapInShield("c"))).toEqual([
      task("a", { next: [when], onError: [{ goto: "c_shield" }] }),
      task("b", { next: ["c_shield"] }),
      { id: "c_shield", type: "Shield", task: task("c") },
    ]);
  });

  test("conditions are set and cleared, and edges removed", () => {
    expect(valueAt(inGraph(text, setCondition("a", "b", "")), [0, "next"])).toEqual(["b"]);
    expect(valueAt(inGraph(text, disconnect("b", "c")), [1])).toEqual(task("b"));
  });

  test("a new id reaches edges and expressions, and not prose", () => {
    const message = "outputs.b {{ outputs.b.x }} {{ outputs.bb }} {{ outputs['b'] }}";
    expect(inGraph(text, setValue("c", ["message"], message), rename("b", "z-1"))).toMatchObject([
      { next: [{ goto: "z-1" }] },
      { id: "z-1" },
      { message: "outputs.b {{ outputs['z-1'].x }} {{ outputs.bb }} {{ outputs['z-1'] }}" },
    ]);
    expect(() => rewrite(text, rename("b", "c"))).toThrow("already called");
  });
});

test("connecting the tasks of a Parallel makes it a Dag", () => {
  const text = rewrite(flow({ id: "g", type: "Parallel", tasks: [task("a"), task("b")] }), connect("a", "b"));
  expect(inGraph(text)).toEqual([{ task: task("a") }, { task: task("b"), dependsOn: ["a"] }]);
  expect(inGraph(text, addTask(task("n"), { ...G, after: "a" }), removeTask("a"))).toEqual([
    { task: task("n") },
    { task: task("b"), dependsOn: ["n"] },
  ]);
});

test("a task moves into a later block, but no block into itself, and no second task into a Shield", () => {
  const text = flow(task("a"), task("b"), { id: "s", type: "Shield" });
  const into = { owner: "s", keys: ["task"] };
  expect(after(text, moveTask("a", into))).toEqual([task("b"), { id: "s", type: "Shield", task: task("a") }]);
  expect(() => after(text, moveTask("a", into), moveTask("b", into))).toThrow("already has 'a'");
  expect(() => after(text, moveTask("s", into))).toThrow("inside itself");
});

test("a Switch's case may be written as a number", () => {
  const text = "id: f\ntasks:\n  - id: s\n    type: Switch\n    cases:\n      200: []\n";
  const added = after(text, addTask(task("a"), { owner: "s", keys: ["cases", "200"] }));
  expect(valueAt(added, [0, "cases"])).toEqual({ 200: [task("a")] });
});

test("a retry of any form becomes a list when a strategy is added", () => {
  const retryAfter = (retry: unknown, ...edits: Edit[]) =>
    valueAt(after(flow(task("a", { retry })), ...edits), [0, "retry"]);
  expect(retryAfter(true, addStrategy("a"))).toMatchObject([
    { codes: ["transient"], jitter: 0.25 },
    { codes: ["*"] },
  ]);
  expect(retryAfter({ maxRetries: 1 }, addStrategy("a"))).toMatchObject([
    { maxRetries: 1 },
    { codes: ["transient"] },
  ]);
  expect(retryAfter(false, addStrategy("a"), removeStrategy("a", 0))).toBeUndefined();
});

test("stop and continue leave the links for particular codes alone", () => {
  const own = { codes: ["X"] };
  const text = flow(task("a", { onError: [own], allowFailure: true }), task("b"));
  expect(valueAt(inGraph(text, continueOnFailure("a", "b")), [0, "onError"])).toEqual([
    own,
    { codes: ["*"], goto: "b" },
  ]);
  expect(valueAt(after(text, continueOnFailure("a"), stopOnFailure("a")), [0])).toEqual(
    task("a", { onError: [own] }),
  );
});

test("typing is undone in one step, up to a pause", () => {
  const draft = new Draft("");
  draft.set("a", "yaml", 0);
  draft.set("ab", "yaml", 100);
  draft.set("abc", "yaml", 9000);
  draft.undo();
  expect(draft.text).toBe("ab");
  draft.undo();
  expect([draft.text, draft.canUndo]).toEqual(["", false]);
  draft.redo();
  draft.set("x");
  expect(draft.canRedo).toBe(false);
});

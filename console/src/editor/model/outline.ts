/** The tasks of a flow as a tree: who holds whom, in which lane, and where each is written. */

import { type Document, isNode } from "yaml";
import { asData, asList, asText, codesOf, type Data, isData, type Path, valueAt } from "./data";
import { dataOf, read } from "./text";

/** The key of the flow itself, which no task's id can be. */
export const FLOW = "(flow)";

export type LaneKind = "list" | "single" | "parallel" | "graph" | "dag";

/** A place that holds tasks, such as `then`, `errors` or the `tasks` of an error link. */
export interface Lane {
  owner: Task;
  /** From the owner to the tasks. */
  keys: Path;
  kind: LaneKind;
  /** An `aside` belongs to an action, and runs only when something has gone wrong. */
  role: "body" | "link" | "aside" | "errors" | "after";
  label: string;
  tasks: Task[];
}

export interface Task {
  /** The id, made unique if the text repeats it or leaves it out. */
  key: string;
  id: string;
  /** The short name. */
  type: string;
  data: Data;
  path: Path;
  lane?: Lane;
  lanes: Lane[];
}

export interface Outline {
  flow: Task;
  /** In the order of the text, the flow first. */
  tasks: Map<string, Task>;
}

type Shape = [keys: Path, kind: LaneKind, role: Lane["role"], label: string];

const body = (key: string, label = "", kind: LaneKind = "list"): Shape => [[key], kind, "body", label];

const BODIES: Record<string, (data: Data) => Shape[]> = {
  Sequential: () => [body("tasks")],
  AllowFailure: () => [body("tasks")],
  WorkingDirectory: () => [body("tasks")],
  Parallel: () => [body("tasks", "", "parallel")],
  Graph: () => [body("tasks", "", "graph")],
  Dag: () => [body("tasks", "", "dag")],
  ForEach: () => [body("tasks", "Each item")],
  Loop: () => [body("tasks", "Each item")],
  While: () => [body("tasks", "Each pass")],
  LoopUntil: () => [body("tasks", "Each pass")],
  If: () => [body("then", "Then"), body("else", "Else")],
  Switch: (data) => [
    ...Object.keys(asData(data.cases)).map((name): Shape => [
      ["cases", name],
      "list",
      "body",
      `Case ${name}`,
    ]),
    body("defaults", "Otherwise"),
  ],
  Shield: () => [body("task", "", "single"), body("success", "Success"), body("error", "Error")],
  Pause: () => [
    [["onPause"], "single", "after", "On pause"],
    [["tasks"], "list", "after", "After the pause"],
  ],
  Wait: () => [],
  Approval: () => [],
};

const HANDLERS: Shape[] = [
  [["errors"], "list", "errors", "On error"],
  [["finally"], "list", "after", "Finally"],
];

const ASIDES: Shape[] = [
  [["verify", "task"], "single", "aside", "Verify"],
  [["undo"], "list", "aside", "Undo"],
];

const KESTRA_NAMES: Record<string, string> = {
  Request: "Http",
  Exit: "End",
  WaitFor: "LoopUntil",
};

function shortName(type: string): string {
  if (!type.startsWith("io.kestra.")) return type;
  const last = type.slice(type.lastIndexOf(".") + 1);
  return KESTRA_NAMES[last] ?? last;
}

function shapesOf(task: Task): Shape[] {
  const { key, type, data } = task;
  if (key === FLOW) {
    return [
      body("tasks"),
      ...HANDLERS,
      ...asList(data.listeners).map((_, at): Shape => [
        ["listeners", at, "tasks"],
        "list",
        "after",
        "Listener",
      ]),
      [["afterExecution"], "list", "after", "After execution"],
    ];
  }
  const links = asList(data.onError).flatMap((link, at): Shape[] =>
    asData(link).goto === undefined ? [[["onError", at, "tasks"], "list", "link", linkLabel(link)]] : [],
  );
  const own = Object.hasOwn(BODIES, type) ? BODIES[type]?.(data) : undefined;
  if (own) return [...own, ...HANDLERS, ...links];
  return isEnding(task) ? links : [...links, ...ASIDES];
}

export function linkLabel(link: unknown): string {
  const codes = codesOf(link).join(", ");
  return codes === "*" ? "On error" : `On error: ${codes}`;
}

export function outlineOf(document: Document): Outline {
  const tasks = new Map<string, Task>();

  function add(data: Data, path: Path, lane?: Lane): Task {
    const id = asText(data.id);
    let key = lane ? id : FLOW;
    while (!key || tasks.has(key)) key += "#";
    const task: Task = {
      key,
      id,
      type: lane ? shortName(asText(data.type)) : "Flow",
      data,
      path,
      lane,
      lanes: [],
    };
    tasks.set(key, task);
    for (const [keys, kind, role, label] of shapesOf(task)) {
      const inner: Lane = { owner: task, keys, kind, role, label, tasks: [] };
      const places: Path[] =
        kind === "single"
          ? [keys]
          : asList(valueAt(data, keys)).map((_, at) =>
              kind === "dag" ? [...keys, at, "task"] : [...keys, at],
            );
      for (const place of places) {
        const child = valueAt(data, place);
        if (isData(child)) inner.tasks.push(add(child, [...path, ...place], inner));
      }
      task.lanes.push(inner);
    }
    return task;
  }

  return { flow: add(asData(dataOf(document)), []), tasks };
}

/** Nothing, while the text is not YAML. */
export function readOutline(text: string): Outline | undefined {
  const document = read(text);
  try {
    return document.errors.length ? undefined : outlineOf(document);
  } catch {
    return undefined; // an alias without its anchor, or one that holds itself
  }
}

export const isInside = (task: Task | undefined, block: Task): boolean =>
  task !== undefined && (task === block || isInside(task.lane?.owner, block));

export const isShielded = (task: Task): boolean =>
  task.lane?.owner.type === "Shield" && task.lane.kind === "single";

/** Whether it hangs from its owner's error output, rather than lie inside its frame. */
export const isBeside = ({ role }: Lane): boolean => role === "link" || role === "aside";

export const isEnding = (task: Task): boolean => task.type === "End" || task.type === "StopAndError";

/** The ids that a task of a Dag waits for. */
export function dependenciesOf(task: Task): string[] {
  const owner = task.lane?.owner;
  const item = owner && valueAt(owner.data, task.path.slice(owner.path.length, -1));
  return asList(asData(item).dependsOn).map(asText);
}

export function rangeOf(text: string, task: Task): [number, number] | undefined {
  const node = read(text).getIn(task.path, true);
  return isNode(node) && node.range ? [node.range[0], node.range[1]] : undefined;
}

/** The innermost task that is written at an offset of the text. */
export function taskAt(text: string, outline: Outline, offset: number): Task {
  const holding = (task: Task): Task => {
    const child = task.lanes
      .flatMap((lane) => lane.tasks)
      .find((each) => {
        const [start, end] = rangeOf(text, each) ?? [Infinity, 0];
        // A task that is written as a block ends with its last line break; one in braces, at the brace.
        return start <= offset && offset <= (text[end - 1] === "\n" ? end - 1 : end);
      });
    return child ? holding(child) : task;
  };
  return holding(outline.flow);
}

export function freshId(outline: Outline, stem: string): string {
  let id = stem;
  for (let count = 2; outline.tasks.has(id); count++) id = `${stem}_${count}`;
  return id;
}

/** Edits to the edges between tasks: `next`, `dependsOn` and error links. */

import { type Document, isNode } from "yaml";
import { asData, asList, codesOf, type Data, isData, targetOf } from "./data";
import { dependsOnPath, type Edit, find, Refused, removeItem } from "./edit";
import { create, handComment, handCommentToFirst, listAt, own, put, putList } from "./nodes";
import { dependenciesOf, freshId, isEnding, type Lane, outlineOf, type Task } from "./outline";

export function successorsOf(task: Task): string[] {
  if (task.lane?.kind !== "dag") return asList(task.data.next).map(targetOf);
  return task.lane.tasks.filter((other) => dependenciesOf(other).includes(task.id)).map((other) => other.id);
}

export const predecessorsOf = (task: Task): Task[] =>
  task.lane?.tasks.filter((other) =>
    task.lane?.kind === "dag"
      ? dependenciesOf(task).includes(other.id)
      : successorsOf(other).includes(task.id),
  ) ?? [];

export function addEdge(document: Document, from: string, to: string): void {
  const source = find(document, from);
  if (successorsOf(source).includes(to)) return;
  if (source.lane?.kind === "dag")
    listAt(document, dependsOnPath(find(document, to))).add(create(document, from));
  else listAt(document, [...source.path, "next"]).add(create(document, to));
}

/** Replaces the edge from one task to another. Its condition, if it has one, passes to the new edges. */
export function redirect(document: Document, from: string, to: string, targets: unknown[]): void {
  const source = find(document, from);
  if (source.lane?.kind === "dag") {
    const target = find(document, to);
    const rest = dependenciesOf(target).filter((id) => id !== from);
    putList(document, dependsOnPath(target), rest);
    targets.forEach((edge) => addEdge(document, from, targetOf(edge)));
    return;
  }
  const edges = asList(source.data.next);
  const fresh = targets.filter((target) => !edges.includes(targetOf(target)));
  const redirected = edges.flatMap((edge) =>
    targetOf(edge) === to
      ? fresh.map((target) => (isData(edge) ? { ...edge, goto: targetOf(target) } : target))
      : [edge],
  );
  putList(document, [...source.path, "next"], redirected);
}

/** Lets the normal path go past a task. */
export const bypass =
  (key: string): Edit =>
  (document) => {
    const task = find(document, key);
    const onward = task.lane?.kind === "dag" ? successorsOf(task) : asList(task.data.next);
    for (const before of predecessorsOf(task)) redirect(document, before.key, key, onward);
  };

/** Wraps the tasks of a list in a Graph that runs them in the same order. */
function listToGraph(document: Document, lane: Lane): void {
  if (lane.role !== "body" && lane.role !== "link" && lane.keys[0] !== "tasks") {
    throw new Refused(
      `The tasks of '${lane.keys[0]}' cannot become a Graph, in which a failure would stop those after it. ` +
        "Put the tasks that belong together in a Graph or Sequential block first.",
    );
  }
  const outline = outlineOf(document);
  const path = [...lane.owner.path, ...lane.keys];
  const list = listAt(document, path);
  handCommentToFirst(list);
  // An ending may have no `next`, yet the list goes on if its `runIf` is false: a block carries the edge.
  const needsBlock = (task: Task) => isEnding(task) && task !== lane.tasks.at(-1);
  const ids = lane.tasks.map((task) => (needsBlock(task) ? freshId(outline, `${task.id}_block`) : task.id));
  lane.tasks.forEach((task, at) => {
    if (needsBlock(task)) {
      const block = { id: ids[at], type: "Sequential", tasks: [own(document, task.path)] };
      list.set(task.path.at(-1), create(document, block));
    }
    if (at + 1 < ids.length) put(document, [...task.path, "next"], [ids[at + 1]]);
  });
  if (lane.owner.type === "Sequential" && lane.role === "body") {
    put(document, [...lane.owner.path, "type"], "Graph");
  } else {
    list.items = [create(document, { id: freshId(outline, "steps"), type: "Graph", tasks: list.items })];
  }
}

function parallelToDag(document: Document, lane: Lane): void {
  const list = listAt(document, [...lane.owner.path, ...lane.keys]);
  list.items = list.items.map((task) => dagItem(document, task));
  put(document, [...lane.owner.path, "type"], "Dag");
}

export function dagItem(document: Document, task: unknown): unknown {
  const item = create(document, { task });
  if (isNode(task)) handComment(task, item);
  return item;
}

function sharedLane(document: Document, from: string, to: string): Lane {
  const { lane } = find(document, from);
  if (from === to) throw new Refused("A task cannot lead to itself. To run it again, give it a retry.");
  if (lane?.tasks.some((task) => task.key === to)) return lane;
  throw new Refused(`'${from}' and '${to}' are not in the same branch. Move one beside the other first.`);
}

export const connect =
  (from: string, to: string): Edit =>
  (document) => {
    const lane = sharedLane(document, from, to);
    if (lane.kind === "list") {
      if (lane.tasks[lane.tasks.findIndex((task) => task.key === from) + 1]?.key === to) return;
      listToGraph(document, lane);
    }
    if (lane.kind === "parallel") parallelToDag(document, lane);
    addEdge(document, from, to);
  };

export const disconnect =
  (from: string, to: string): Edit =>
  (document) =>
    redirect(document, from, to, []);

/** Sets or clears the `when` of a Graph's edge. */
export const setCondition =
  (from: string, to: string, when: string): Edit =>
  (document) => {
    const source = find(document, from);
    const at = successorsOf(source).indexOf(to);
    if (at >= 0) put(document, [...source.path, "next", at], when ? { goto: to, when } : to);
  };

/** The first selector that none of these links or strategies has. */
export function freeSelector(holders: unknown[]): string {
  const taken = new Set(holders.flatMap(codesOf));
  let selector = ["*", "transient", "TIMEOUT"].find((code) => !taken.has(code)) ?? "CODE";
  for (let count = 2; taken.has(selector); count++) selector = `CODE_${count}`;
  return selector;
}

/** Gives a task an error link. A link for every error that so far only carries on gets the destination. */
export function addLink(document: Document, key: string, destination: Data): void {
  const task = find(document, key);
  const links = asList(task.data.onError).map(asData);
  const bare = links.findIndex(
    (link) => codesOf(link).includes("*") && link.goto === undefined && !asList(link.tasks).length,
  );
  if (bare >= 0) {
    put(document, [...task.path, "onError", bare], { ...links[bare], tasks: undefined, ...destination });
    return;
  }
  const link = { codes: [freeSelector(links)], ...destination };
  listAt(document, [...task.path, "onError"]).add(create(document, link));
}

export const linkOnError =
  (from: string, to: string): Edit =>
  (document) => {
    const lane = sharedLane(document, from, to);
    if (lane.kind === "list") listToGraph(document, lane);
    else if (lane.kind !== "graph") {
      throw new Refused(
        `The tasks of a ${lane.owner.type} cannot stand in for each other. ` +
          "Drag the error output to an empty spot to add a recovery task.",
      );
    }
    // An ending in the middle of a list is now inside a block.
    const target = find(document, to);
    addLink(document, from, { goto: target.lane?.kind === "graph" ? to : target.lane?.owner.id });
  };

export const removeLink = (key: string, index: number): Edit => removeItem(key, "onError", index);

/** The tasks of a Graph that nothing leads to, and which therefore start with it. */
export function startsOf(lane: Lane): Task[] {
  const edges = lane.tasks.flatMap((task) => [
    ...successorsOf(task),
    ...asList(task.data.onError).map(targetOf),
  ]);
  const targets = new Set(edges);
  return lane.tasks.filter((task) => !targets.has(task.id));
}

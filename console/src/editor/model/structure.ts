/** Edits that add, move and remove tasks. */

import { type Document, isNode, type Node } from "yaml";
import { asList, asText, type Data, type Path, same, targetOf } from "./data";
import { addEdge, addLink, bypass, dagItem, redirect, successorsOf } from "./edges";
import { type Edit, find, Refused } from "./edit";
import { create, handComment, handCommentToFirst, listAt, own, put, putList } from "./nodes";
import { freshId, isInside, type Lane, outlineOf, type Task } from "./outline";

/** Where a task can go. Without `after` and `before`, that is the end of the lane. */
export interface Place {
  owner: string;
  keys: Path;
  after?: string;
  before?: string;
  /** In a Graph or a Dag: as one more edge from `after`, not between it and what follows. */
  fork?: boolean;
}

export const placeIn = (lane: Lane, rest?: Partial<Place>): Place => ({
  owner: lane.owner.key,
  keys: lane.keys,
  ...rest,
});

/** The next place along the normal path, which for a Shield's action is its Success branch. */
export function placeAfter(task: Task): Place {
  if (!task.lane) return { owner: task.key, keys: ["tasks"] };
  if (task.lane.kind !== "single") return placeIn(task.lane, { after: task.key });
  const { owner, role } = task.lane;
  if (role === "aside") return placeAfter(owner);
  const lane = owner.lanes[owner.lanes.indexOf(task.lane) + 1] ?? task.lane;
  return placeIn(lane, { before: lane.tasks[0]?.key });
}

function attach(document: Document, node: Node, id: string, place: Place): void {
  const owner = find(document, place.owner);
  const lane = owner.lanes.find((each) => same(each.keys, place.keys));
  if (!lane) throw new Refused(`'${owner.id}' no longer has that branch.`);
  const path = [...owner.path, ...lane.keys];
  if (lane.kind === "single") {
    const [held] = lane.tasks;
    if (held)
      throw new Refused(`'${owner.id}' holds one task, and already has '${held.id}'. Move that out first.`);
    put(document, path, undefined);
    put(document, path, node);
    return;
  }
  const after = lane.tasks.find((task) => task.key === place.after);
  const before = lane.tasks.find((task) => task.key === place.before);
  const list = listAt(document, path);
  const indexOf = (task: Task) => Number(task.path[path.length]);
  handCommentToFirst(list);
  const at = after ? indexOf(after) + 1 : before ? indexOf(before) : list.items.length;
  list.items.splice(at, 0, lane.kind === "dag" ? dagItem(document, node) : node);
  if (lane.kind !== "graph" && lane.kind !== "dag") return;
  const following = before ? [before.key] : after && !place.fork ? successorsOf(after) : [];
  if (after && !following.length) addEdge(document, after.key, id);
  if (after && !before && lane.kind === "graph" && following.length) {
    // The edges move whole, so that their conditions go with them.
    put(document, [...find(document, id).path, "next"], after.data.next);
    put(document, [...after.path, "next"], [id]);
    return;
  }
  for (const next of following) {
    if (after) redirect(document, after.key, next, [id]);
    addEdge(document, id, next);
  }
}

/** Takes a task out of its lane and closes the gap. It loses the edges that tie it to that lane. */
function detach(document: Document, key: string): Node {
  const { lane } = find(document, key);
  if (!lane) throw new Refused("The flow itself cannot be moved or removed.");
  if (lane.kind === "graph" || lane.kind === "dag") {
    bypass(key)(document);
    for (const next of successorsOf(find(document, key))) redirect(document, key, next, []);
    for (const task of lane.tasks) {
      const links = asList(task.data.onError);
      const kept = links.filter((link) => (task.key === key ? !targetOf(link) : targetOf(link) !== key));
      if (kept.length < links.length) putList(document, [...task.path, "onError"], kept);
    }
  }
  const { path } = find(document, key);
  if (lane.kind !== "single") handCommentToFirst(listAt(document, [...lane.owner.path, ...lane.keys]));
  const node = own(document, path);
  const itemPath = lane.kind === "dag" ? path.slice(0, -1) : path;
  const item = own(document, itemPath);
  put(document, itemPath, undefined);
  if (!isNode(node)) throw new Refused(`'${key}' can be changed only in the YAML.`);
  if (isNode(item) && item !== node) handComment(item, node);
  return node;
}

/** Removes the key of a lane that has lost its last task, unless the key itself says something. */
function prune(document: Document, { owner, keys, role }: Lane): void {
  const now = outlineOf(document).tasks.get(owner.key);
  const isEmpty = now?.lanes.find((lane) => same(lane.keys, keys))?.tasks.length === 0;
  const stays = role === "body" && (keys.length > 1 || keys[0] === "then" || keys[0] === "tasks");
  if (!now || !isEmpty || stays) return;
  // A link without tasks would swallow the failure, which nobody asked for.
  if (role === "link") {
    const links = asList(now.data.onError).filter((_, at) => at !== keys[1]);
    putList(document, [...now.path, "onError"], links);
  } else if (keys[0] !== "listeners") put(document, [...now.path, ...keys.slice(0, 1)], undefined);
}

export const addTask =
  (task: Data, place: Place): Edit =>
  (document) =>
    attach(document, create(document, task), asText(task.id), place);

export const removeTask =
  (key: string): Edit =>
  (document) => {
    const { lane } = find(document, key);
    detach(document, key);
    if (lane) prune(document, lane);
  };

export const moveTask =
  (key: string, place: Place): Edit =>
  (document) => {
    const { tasks } = outlineOf(document);
    const task = tasks.get(key) ?? find(document, key);
    if (place.after === key || place.before === key) return;
    if (isInside(tasks.get(place.owner), task)) throw new Refused(`'${key}' cannot go inside itself.`);
    const { lane } = task;
    const staysInGraph =
      lane?.kind === "graph" && lane.owner.key === place.owner && same(lane.keys, place.keys);
    attach(document, detach(document, key), task.id, place);
    for (const { key: holder, data } of staysInGraph ? lane.tasks : []) {
      if (data.onError) put(document, [...find(document, holder).path, "onError"], data.onError);
    }
    if (lane) prune(document, lane);
  };

/** Adds a task that runs only when another fails. */
export const addRecovery =
  (key: string, task: Data): Edit =>
  (document) => {
    const { lane } = find(document, key);
    if (lane?.kind === "graph") {
      addTask(task, placeIn(lane))(document);
      addLink(document, key, { goto: task.id });
    } else addLink(document, key, { tasks: [task] });
  };

/** Puts a Shield where the task is, and the task inside it. */
export const wrapInShield =
  (key: string): Edit =>
  (document) => {
    const task = find(document, key);
    if (!task.lane) return;
    const id = freshId(outlineOf(document), `${task.id}_shield`);
    addTask({ id, type: "Shield" }, placeIn(task.lane, { after: key }))(document);
    for (const sibling of find(document, key).lane?.tasks ?? []) {
      asList(sibling.data.onError).forEach((link, at) => {
        if (targetOf(link) === key) put(document, [...sibling.path, "onError", at, "goto"], id);
      });
    }
    moveTask(key, { owner: id, keys: ["task"] })(document);
  };

/** What all edits share. An edit names tasks by key, so it holds for whatever text it is applied to. */

import { type Document, isScalar, visit } from "yaml";
import { asData, asList, type Path, targetOf } from "./data";
import { listAt, put, create } from "./nodes";
import { dependenciesOf, FLOW, outlineOf, type Task } from "./outline";

export type Edit = (document: Document) => void;

/** An edit that makes no sense; the message tells the user why. */
export class Refused extends Error {}

export function find(document: Document, key: string): Task {
  const task = outlineOf(document).tasks.get(key);
  if (!task) throw new Refused(`The flow no longer has a task '${key}'.`);
  return task;
}

export const all =
  (...edits: Edit[]): Edit =>
  (document) =>
    edits.forEach((edit) => edit(document));

/** Sets a key of a task or of the flow; `undefined` removes it. */
export const setValue =
  (key: string, keys: Path, value: unknown): Edit =>
  (document) =>
    put(document, [...find(document, key).path, ...keys], value);

export const appendValue =
  (key: string, keys: Path, value: unknown): Edit =>
  (document) => {
    listAt(document, [...find(document, key).path, ...keys]).add(create(document, value));
  };

/** Removes an item from a list, and the list with its last item. */
export const removeItem =
  (key: string, name: string, index: number): Edit =>
  (document) => {
    const task = find(document, key);
    const isLast = asList(task.data[name]).length <= 1;
    put(document, isLast ? [...task.path, name] : [...task.path, name, index], undefined);
  };

export const dependsOnPath = (task: Task): Path => [...task.path.slice(0, -1), "dependsOn"];

/** Gives a task another id, in the edges and expressions that name it too. */
export const rename =
  (key: string, id: string): Edit =>
  (document) => {
    const task = find(document, key);
    if (key !== FLOW && id !== key && outlineOf(document).tasks.has(id)) {
      throw new Refused(`Another task is already called '${id}'.`);
    }
    put(document, [...task.path, "id"], id);
    if (task.key !== task.id) return;
    for (const sibling of task.lane?.tasks ?? []) {
      asList(sibling.data.next).forEach((edge, at) => {
        const place = [...sibling.path, "next", at, ...(typeof edge === "object" ? ["goto"] : [])];
        if (targetOf(edge) === key) put(document, place, id);
      });
      asList(sibling.data.onError).forEach((link, at) => {
        if (targetOf(asData(link)) === key) put(document, [...sibling.path, "onError", at, "goto"], id);
      });
      const at = task.lane?.kind === "dag" ? dependenciesOf(sibling).indexOf(key) : -1;
      if (at >= 0) put(document, [...dependsOnPath(sibling), at], id);
    }
    renameReferences(document, key, id);
  };

function renameReferences(document: Document, old: string, id: string): void {
  const name = old.replace(/[^\w]/g, "\\$&");
  const access = `(?:\\.${name}(?!\\w)|\\[(?:'${name}'|"${name}")\\])`;
  const inTemplate = new RegExp(`(?<![\\w.])(outputs|tasks)${access}`, "g");
  const inCode = new RegExp(`(\\bstate\\.steps)${access}`, "g");
  const renamed = (_: string, root: string) =>
    /^[a-z_]\w*$/i.test(id) ? `${root}.${id}` : `${root}['${id}']`;
  visit(document, (_, node) => {
    if (!isScalar(node) || typeof node.value !== "string") return;
    node.value = node.value
      .replace(/\{[{%].*?[%}]\}/gs, (expression) => expression.replace(inTemplate, renamed))
      .replace(inCode, renamed);
  });
}

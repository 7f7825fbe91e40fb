/** Small changes to a YAML document that leave the comments and style of their surroundings alone. */

import { type Document, isAlias, isCollection, isMap, isNode, isScalar, isSeq, type Node } from "yaml";
import { visit, type YAMLSeq } from "yaml";
import { isData, isScalarValue, type Path, same, valueAt } from "./data";
import { dataOf } from "./text";

/** Keys whose lists are short enough to be written on one line. */
const INLINE = new Set<unknown>(["codes", "next", "dependsOn", "required"]);

export function create(document: Document, value: unknown, key?: unknown): Node {
  const node = document.createNode(value, { aliasDuplicateObjects: false });
  const inline = (name: unknown, list: unknown) => {
    if (INLINE.has(name) && isSeq(list) && list.items.every(isScalar)) list.flow = true;
  };
  inline(key, node);
  visit(node, { Pair: (_, pair) => inline(isScalar(pair.key) && pair.key.value, pair.value) });
  return node;
}

/** The node at a path. What an alias or a merge key lends is copied first, so that its source is spared. */
export function own(document: Document, path: Path): unknown {
  let node: unknown = document.contents;
  for (const [depth, step] of path.entries()) {
    if (!isCollection(node)) return undefined;
    const key = keyIn(node, step);
    let child: unknown = node.get(key, true);
    if (isAlias(child) || (!child && isMap(node) && node.items.some((pair) => isMerge(pair.key)))) {
      const lent = valueAt(dataOf(document), path.slice(0, depth + 1));
      if (lent !== undefined) node.set(key, (child = create(document, lent, step)));
    }
    node = child;
  }
  return node;
}

const isMerge = (key: unknown) => isScalar(key) && key.source === "<<";

/** A case of a Switch may be written as a number or as `true`. */
const keyIn = (collection: unknown, step: string | number): unknown =>
  (isMap(collection) &&
    collection.items.find(({ key }) => isScalar(key) && String(key.value) === step)?.key) ||
  step;

/** Sets a value, or with `undefined` removes it. Parts that stay the same keep their nodes. */
export function put(document: Document, path: Path, value: unknown): void {
  const step = path.at(-1);
  if (step === undefined) return;
  const above = path.slice(0, -1);
  const parent = own(document, above);
  if (!isCollection(parent)) {
    if (value !== undefined) put(document, above, typeof step === "number" ? [value] : { [step]: value });
    return;
  }
  const key = keyIn(parent, step);
  if (value === undefined) {
    parent.delete(key);
    return;
  }
  const old: unknown = parent.get(key, true);
  if (isNode(old) && same(old.toJS(document), value)) return;
  if (isMap(old) && isData(value)) {
    const keys = new Set([...Object.keys(old.toJS(document) as object), ...Object.keys(value)]);
    for (const name of keys) put(document, [...path, name], value[name]);
  } else if (isSeq(old) && Array.isArray(value) && old.items.length) {
    putItems(document, path, old, value);
  } else if (isScalar(old) && isScalarValue(value) && isOneLineLike(old.value, value)) {
    old.value = value;
  } else {
    const node = isNode(value) ? value : create(document, value, step);
    if (isNode(old)) {
      node.comment = old.comment;
      node.commentBefore = old.commentBefore;
    }
    if (!parent.items.length) parent.flow = false;
    if (isScalar(node) && String(node.value).includes("\n")) unfold(document, above);
    parent.set(key, node);
  }
}

/** Code needs a block of lines, which cannot stand inside `{ }` or `[ ]`. */
function unfold(document: Document, path: Path): void {
  const node = own(document, path);
  if (isCollection(node)) node.flow = false;
  if (path.length) unfold(document, path.slice(0, -1));
}

const isOneLineLike = (old: unknown, value: unknown) =>
  typeof old === typeof value && String(old).includes("\n") === String(value).includes("\n");

function putItems(document: Document, path: Path, list: YAMLSeq, values: unknown[]): void {
  if (list.items.length === values.length) {
    values.forEach((value, index) => put(document, [...path, index], value));
    return;
  }
  const spare = [...list.items];
  list.items = values.map((value) => {
    const kept = spare.findIndex((item) => isNode(item) && same(item.toJS(document), value));
    return kept < 0 ? create(document, value) : spare.splice(kept, 1)[0];
  });
}

/** The list at a path, made if need be. A single value there becomes its first item. */
export function listAt(document: Document, path: Path): YAMLSeq {
  const found = own(document, path);
  if (isSeq(found)) {
    if (!found.items.length) found.flow = INLINE.has(path.at(-1));
    return found;
  }
  const list = create(document, [], path.at(-1)) as YAMLSeq;
  if (isMap(found) || (isScalar(found) && found.value !== null)) list.items.push(found);
  if (!isCollection(own(document, path.slice(0, -1)))) put(document, path.slice(0, -1), {});
  const parent = own(document, path.slice(0, -1));
  if (isCollection(parent)) {
    if (!parent.items.length) parent.flow = false;
    parent.set(keyIn(parent, path.at(-1) ?? ""), list);
  }
  return list;
}

export function handComment(from: Node, to: Node): void {
  if (!from.commentBefore) return;
  to.commentBefore = [from.commentBefore, to.commentBefore].filter(Boolean).join("\n");
  from.commentBefore = null;
}

/** YAML gives the comment above a list's first item to the list; it has to travel with the item. */
export function handCommentToFirst(list: YAMLSeq): void {
  const [first] = list.items;
  if (isNode(first)) handComment(list, first);
}

/** Sets a list, or removes its key if nothing is in it. */
export const putList = (document: Document, path: Path, items: unknown[]): void =>
  put(document, path, items.length ? items : undefined);

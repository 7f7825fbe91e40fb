/** Reads YAML as the server does, and writes it back with as little change as possible. */

import { diff3Merge } from "node-diff3";
import { Document, parseDocument, type ScalarTag, type ToStringOptions } from "yaml";
import { same } from "./data";

/** As on the server, `007` and `0x10` are text. A number keeps its spelling, `1.10` too. */
const NUMBER: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  test: /^(0|-?[1-9]\d{0,17}|-?((0|[1-9]\d*)?\.\d+([eE][-+]?\d\d?)?|[1-9]\d*[eE][-+]?\d\d?))$/,
  identify: (value) => typeof value === "number",
  resolve: Number,
  stringify: ({ source, value }) => (source && Number(source) === value ? source : String(value)),
};

const OPTIONS = {
  schema: "failsafe",
  customTags: ["null", "bool", NUMBER],
  merge: true,
} satisfies Parameters<typeof parseDocument>[1];

let latest: { text: string; document: Document } | undefined;

/** The result is shared: clone it before changing it. */
export function read(text: string): Document {
  if (latest?.text !== text) latest = { text, document: parseDocument(text, OPTIONS) };
  return latest.document;
}

export const dataOf = (document: Document): unknown => document.toJS({ maxAliasCount: 10_000 });

/** Throws if the text is not YAML. */
export function fromYaml(text: string): unknown {
  const document = parseDocument(text, OPTIONS);
  if (document.errors[0]) throw document.errors[0];
  return dataOf(document);
}

export const toYaml = (value: unknown): string =>
  value === undefined ? "" : new Document(value, OPTIONS).toString({ lineWidth: 0 }).trimEnd();

function styleOf(text: string): ToStringOptions {
  const list = /^( *)\w+:\n\1( *)- /m.exec(text);
  const indent = /^\w+:\n( +)\S/m.exec(text)?.[1]?.length ?? 2;
  return {
    lineWidth: 0,
    indent,
    indentSeq: list?.[2] !== "",
    flowCollectionPadding: /[-:] (\{ \w|\[ \S)/.test(text),
  };
}

/**
 * Applies a change to the document. Printing a document tidies all of it, so only the lines that the change
 * itself alters are taken from the print; the rest stay as they were typed.
 */
export function rewrite(text: string, change: (document: Document) => void): string {
  const document = read(text).clone();
  const style = styleOf(text);
  const before = document.toString(style);
  change(document);
  const after = document.toString(style);
  if (after === before) return text;
  if (before === text) return after;
  const merged = diff3Merge(text.split("\n"), before.split("\n"), after.split("\n"))
    .flatMap((region) => region.ok ?? region.conflict?.b ?? [])
    .join("\n");
  const check = read(merged);
  return !check.errors.length && same(dataOf(check), dataOf(document)) ? merged : after;
}

/** What may be typed at a point of a flow's text. */

import { asData, asList, asText, isData, type Path, valueAt } from "./data";
import { outlineOf } from "./outline";
import { membersOf, plainText, type Schema, schemasAt, summaryOf } from "./schema";
import { dataOf, read } from "./text";

export interface Suggestion {
  label: string;
  apply?: string;
  detail?: string;
  info?: string;
  boost?: number;
}

const MARK = "__cursor__";
const ROOTS = ["inputs", "outputs", "vars", "error", "item", "trigger", "execution", "flow", "taskrun"];

function pathOfMark(value: unknown): Path | undefined {
  if (value === MARK) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : isData(value) ? Object.entries(value) : [];
  for (const [key, part] of entries) {
    const rest = key === MARK ? [] : pathOfMark(part);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

const named = (labels: string[]): Suggestion[] => labels.filter(Boolean).map((label) => ({ label }));

/** `from` and `to` enclose the word being typed. A mark in its place shows where in the flow that is. */
export function suggest(root: Schema, text: string, from: number, to: number): Suggestion[] {
  const line = text.slice(text.lastIndexOf("\n", from - 1) + 1, from);
  const startsEntry = /^\s*(- )*$|\{\s*$|\{[^[]*,\s*$/.test(line) && !/^\s*:/.test(text.slice(to, to + 2));
  const expression = /\{\{[^}]*?(?:(\w+)\.)?$/.exec(line);
  const document = read(
    text.slice(0, from) + MARK + (startsEntry && !expression ? ": " : "") + text.slice(to),
  );
  let data: unknown;
  try {
    data = dataOf(document);
  } catch {
    return []; // an alias without its anchor
  }
  const taskIds = () => named([...outlineOf(document).tasks.values()].slice(1).map((task) => task.id));
  if (expression) {
    const [, name] = expression;
    if (name === "outputs") return taskIds();
    if (name === "inputs") return named(asList(asData(data).inputs).map((input) => asText(asData(input).id)));
    if (name === "vars") return named(Object.keys(asData(asData(data).variables)));
    if (name === "error") return named(["code", "message", "payload", "taskId"]);
    return name ? [] : named(ROOTS);
  }
  const path = pathOfMark(data);
  if (!path) return [];
  const above = path.slice(0, -1);
  if (path.slice(-3).some((step) => step === "next" || step === "dependsOn") || path.at(-1) === "goto") {
    return taskIds();
  }
  if (path.at(-1) === MARK) return keys(schemasAt(root, data, above), valueAt(data, above));
  const members = schemasAt(root, data, above).flatMap((schema) => membersOf(root, schema));
  if (path.at(-1) === "type" && members.length) {
    return members.map((member) => ({ label: member.title ?? "", info: summaryOf(member) }));
  }
  return schemasAt(root, data, path).flatMap((schema) =>
    named(schema.type === "boolean" ? ["true", "false"] : (schema.enum ?? schema.examples ?? []).map(asText)),
  );
}

function keys(schemas: Schema[], written: unknown): Suggestion[] {
  return schemas.flatMap((schema) =>
    Object.entries({ ...(schema.allOf && { id: {} as Schema }), ...schema.properties })
      .filter(([name, property]) => !(name in asData(written)) && !property["x-spelling-of"])
      .map(([name, property]) => {
        const required = schema.required?.includes(name);
        return {
          label: name,
          apply: `${name}: `,
          detail: required ? "required" : undefined,
          info: plainText(property.description) || undefined,
          boost: required ? 2 : property["x-common"] ? 0 : 1,
        };
      }),
  );
}

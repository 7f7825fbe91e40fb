/** Questions about the flow format, answered from the JSON Schema that the server gives. */

import { asData, asText, type Data, type Path, valueAt } from "./data";

export interface Schema {
  title?: string;
  description?: string;
  type?: string | string[];
  enum?: unknown[];
  default?: unknown;
  examples?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  allOf?: { then: Schema }[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  "x-category"?: string;
  "x-common"?: boolean;
  "x-language"?: string;
  "x-spelling-of"?: string;
}

export const resolve = (root: Schema, schema: Schema): Schema =>
  (schema.$ref && root.$defs?.[schema.$ref.replace("#/$defs/", "")]) || schema;

/** The forms that a value may take, but for a template that stands in for it. */
const formsOf = (root: Schema, schema: Schema): Schema[] =>
  (schema.anyOf ?? [schema]).map((form) => resolve(root, form)).filter((form) => form.title !== "Template");

/** The form that a value has, or the first one if there is no value yet. */
export function formFor(root: Schema, schema: Schema, value: unknown): Schema {
  const forms = formsOf(root, schema);
  const kind = Array.isArray(value) ? "array" : typeof value;
  const isTruthOrText = forms.length > 1 && forms[0]?.type === "boolean";
  if (isTruthOrText) return {};
  return forms.find((form) => [form.type].flat().includes(kind)) ?? forms[0] ?? {};
}

export const membersOf = (root: Schema, family?: Schema): Schema[] =>
  family?.allOf?.map(({ then }) => resolve(root, then)) ?? [];

export const taskTypes = (root: Schema): Schema[] => membersOf(root, root.$defs?.AnyTask);

export const memberNamed = (members: Schema[], type: unknown) =>
  members.find((member) => member.properties?.type?.enum?.includes(type));

export const schemaOfTask = (root: Schema, task: Data): Schema | undefined =>
  memberNamed(taskTypes(root), task.type);

/** The schemas that may apply at a path of a flow's data. */
export function schemasAt(root: Schema, data: unknown, path: Path): Schema[] {
  return path.reduce<Schema[]>(
    (schemas, step, depth) =>
      schemas.flatMap((schema) => {
        const { items, properties, additionalProperties: rest } = schema;
        const next = typeof step === "number" ? items : (properties?.[step] ?? rest);
        if (typeof next !== "object") return [];
        const { type } = asData(valueAt(data, path.slice(0, depth + 1)));
        return formsOf(root, next).map((form) => memberNamed(membersOf(root, form), type) ?? form);
      }),
    [root],
  );
}

export const plainText = (description = ""): string => description.replaceAll("`", "");

export const summaryOf = (schema: Schema): string => plainText(schema.description).split(/(?<=\.) /)[0] ?? "";

const STARTERS: Record<string, Data> = {
  Log: { message: "Hello" },
  Sleep: { duration: "5s" },
  Function: { code: "(context) => {\n  return { ok: true };\n}\n" },
  Switch: { cases: { A: [] } },
  ForEach: { values: ["a", "b"] },
  Loop: { values: ["a", "b"] },
};

/** A task as it comes from the palette. What it still needs is then listed as a problem. */
export const newTask = (type: string, id: string): Data => ({ id, type, ...STARTERS[type] });

export const idStemOf = (type: unknown): string =>
  asText(type)
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .replace(/\W/g, "_")
    .toLowerCase();

export interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  enum?: unknown[];
  /** The type of a flow's input. */
  "x-type"?: string;
}

const SCALARS = ["string", "number", "integer", "boolean"];

/** A name that is required and not described gets a field too. */
export function withRequiredFields(schema: Schema): Schema {
  if (!schema.properties && !schema.required) return schema;
  const names = new Set([...Object.keys(schema.properties ?? {}), ...(schema.required ?? [])]);
  // The title also keeps a schema from being empty, which would get no field.
  const fields = [...names].map((name) => [
    name,
    { title: name, ...withRequiredFields(schema.properties?.[name] ?? {}) },
  ]);
  return { type: "object", ...schema, properties: Object.fromEntries(fields) };
}

/** What has no shape that inputs could follow is typed as JSON. */
export function layoutFor(schema: Schema): Record<string, unknown> {
  if (schema.properties) {
    return Object.fromEntries(
      Object.entries(schema.properties).map(([name, each]) => [name, layoutFor(each)]),
    );
  }
  if (schema.type === "array" && schema.items?.enum) return { "ui:widget": "checkboxes" };
  if (schema["x-type"] === "SECRET") return { "ui:widget": "password", "ui:autocomplete": "off" };
  if (schema["x-type"] === "FILE") return { "ui:widget": "upload" };
  // A box that was never touched would be neither true nor false.
  if (schema.type === "boolean") return { "ui:widget": "select" };
  return schema.enum || SCALARS.includes(String(schema.type)) ? {} : { "ui:field": "json" };
}

/** JSON where it is JSON, and otherwise the text itself, so that nobody has to quote a word. */
export function parseLoosely(text: string): unknown {
  if (!text.trim()) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

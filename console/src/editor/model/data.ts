/** Plain data read from a flow that may be half written, so that nothing has a known shape. */

export type Path = readonly (string | number)[];
export type Data = Record<string, unknown>;

export const isData = (value: unknown): value is Data =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asData = (value: unknown): Data => (isData(value) ? value : {});

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const isScalarValue = (value: unknown): value is string | number | boolean =>
  typeof value === "string" || typeof value === "number" || typeof value === "boolean";

export const asText = (value: unknown): string => (isScalarValue(value) ? String(value) : "");

export const same = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

export const valueAt = (value: unknown, path: Path): unknown =>
  path.reduce<unknown>((part, key) => (Array.isArray(part) ? part[Number(key)] : asData(part)[key]), value);

/** The selectors of a retry strategy or an error link. */
export function codesOf(holder: unknown): string[] {
  const codes = asData(holder).codes ?? "*";
  return (Array.isArray(codes) ? codes : [codes]).map(asText);
}

/** The task that an item of `next` or `dependsOn` names. */
export const targetOf = (edge: unknown): string => asText(isData(edge) ? edge.goto : edge);

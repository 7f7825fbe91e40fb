import { Validator, type OutputUnit, type Schema } from "@cfworker/json-schema";
import { toErrorSchema, type RJSFSchema, type RJSFValidationError, type ValidatorType } from "@rjsf/utils";

/** Their errors only repeat those of the schemas inside them. */
const CONTAINERS = new Set(["properties", "items", "$ref", "allOf", "additionalProperties"]);

const asJson = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value ?? null)) as Value;

function faults(schema: RJSFSchema, value: unknown): OutputUnit[] {
  try {
    return new Validator(asJson(schema) as Schema, "2020-12", false).validate(asJson(value)).errors;
  } catch {
    // A pattern or a reference that a browser cannot follow. The server checks the value anyway.
    return [];
  }
}

function describe({ keyword, instanceLocation, error }: OutputUnit): RJSFValidationError {
  const missing = keyword === "required" ? /"(.*)"/.exec(error)?.[1] : undefined;
  const path = [...decodeURI(instanceLocation).split("/").slice(1), ...(missing ? [missing] : [])];
  const message = missing ? "This is required." : error;
  return {
    name: keyword,
    property: path.map((key) => `[${JSON.stringify(key)}]`).join(""),
    message,
    stack: message,
  };
}

/** Interprets schemas. The usual validator compiles them with eval, which the page's policy forbids. */
export const validator: ValidatorType = {
  isValid: (schema, value, root) =>
    faults({ $defs: root.$defs, definitions: root.definitions, ...schema }, value).length === 0,
  rawValidation: <Result>(schema: RJSFSchema, value: unknown) => ({
    errors: faults(schema, value) as Result[],
  }),
  validateFormData(value, schema) {
    const errors = faults(schema, value)
      .filter((fault) => !CONTAINERS.has(fault.keyword))
      .map(describe);
    return { errors, errorSchema: toErrorSchema(errors) };
  },
};

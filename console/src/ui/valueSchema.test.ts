import { expect, test } from "vitest";
import { layoutFor, parseLoosely, withRequiredFields } from "./valueSchema";

test("a required name without a description is typed as text or JSON", () => {
  const schema = withRequiredFields({
    required: ["id", "count"],
    properties: { count: { type: "integer" } },
  });
  expect(layoutFor(schema)).toEqual({ count: {}, id: { "ui:field": "json" } });
});

test("an object of unknown shape is typed as JSON", () => {
  expect(layoutFor(withRequiredFields({ type: "object" }))).toEqual({ "ui:field": "json" });
});

test("a word needs no quotes, and nothing is no value", () => {
  expect(["p-17", '"17"', "[1]", " "].map(parseLoosely)).toEqual(["p-17", "17", [1], undefined]);
});

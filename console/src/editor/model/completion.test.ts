import { expect, test } from "vitest";
import { suggest } from "./completion";
import type { Schema } from "./schema";

const tasks: Schema = { type: "array", items: { $ref: "#/$defs/AnyTask" } };
const SCHEMA: Schema = {
  properties: { id: {}, tasks },
  $defs: {
    AnyTask: {
      properties: { type: {} },
      allOf: [{ then: { $ref: "#/$defs/Log" } }, { then: { $ref: "#/$defs/If" } }],
    },
    If: { title: "If", properties: { type: { enum: ["If"] }, then: tasks } },
    Log: {
      title: "Log",
      properties: {
        type: { enum: ["Log"] },
        level: { enum: ["INFO", "WARN"] },
        text: { "x-spelling-of": "message" },
        message: {},
      },
    },
  },
};

/** The cursor is at the bar. */
test.each([
  ["id: f\n|", ["tasks"]],
  ["tasks:\n  - |", ["id", "type"]],
  ["tasks:\n  - type: |", ["Log", "If"]],
  ["tasks:\n  - type: Log\n    |\n    level: INFO", ["message"]],
  ["tasks:\n  - type: If\n    then:\n      - type: Log\n        level: |", ["INFO", "WARN"]],
  ["tasks:\n  - {type: Log, |}", ["level", "message"]],
  ["tasks:\n  - {id: a, next: [b, |]}\n  - id: b", ["a", "b"]],
  ["tasks:\n  - id: a\n    message: '{{ outputs.| }}'", ["a"]],
  ["inputs: [{id: who}]\ntasks:\n  - message: Hi {{ inputs.|", ["who"]],
])("completes %j", (marked, labels) => {
  const at = marked.indexOf("|");
  expect(suggest(SCHEMA, marked.replace("|", ""), at, at).map(({ label }) => label)).toEqual(labels);
});

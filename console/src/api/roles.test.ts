import { expect, test } from "vitest";
import { allows } from "./roles";

test("a grant covers lesser roles, in its namespace and below it", () => {
  const grant = { role: "operator", namespace: "shop" } as const;
  expect(
    ["shop", "shop.eu", "shopping", "", undefined].map((where) => allows(grant, "viewer", where)),
  ).toEqual([true, true, false, false, true]);
  expect(allows(grant, "editor", "shop")).toBe(false);
});

/** Edits to a flow's `dependencies`. */

import { asData } from "./data";
import { type Edit, find, setValue } from "./edit";
import { FLOW, outlineOf } from "./outline";

/** With a breaker, unless the flow has it already. */
export const declareDependency =
  (name: string): Edit =>
  (document) => {
    if (Object.hasOwn(asData(find(document, FLOW).data.dependencies), name)) return;
    setValue(FLOW, ["dependencies", name], { breaker: {} })(document);
  };

/** Takes it off the tasks that call it too. */
export const removeDependency =
  (name: string): Edit =>
  (document) => {
    const { flow, tasks } = outlineOf(document);
    const isLast = Object.keys(asData(flow.data.dependencies)).length <= 1;
    setValue(FLOW, isLast ? ["dependencies"] : ["dependencies", name], undefined)(document);
    for (const task of tasks.values()) {
      if (task.data.dependency === name) setValue(task.key, ["dependency"], undefined)(document);
    }
  };

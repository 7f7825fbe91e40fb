import type { Schemas } from "../../api/client";
import { FLOW, rangeOf, readOutline } from "../model/outline";
import type { Finding } from "../server";

export type Flaw = Schemas["Finding"];

export const FLAWS: Record<Flaw["kind"], string> = {
  untold: "Nobody is told",
  repeated: "May write twice",
  notUndone: "Not undone",
  neverFires: "Never fires",
  breaks: "Fails by itself",
};

export const taskOf = (flaw: Flaw): string => flaw.taskId ?? FLOW;

/** Those that the flow does not accept, as warnings at their tasks. */
export function asWarnings(flaws: Flaw[], source: string): Finding[] {
  const outline = flaws.length ? readOutline(source) : undefined;
  return flaws.flatMap((flaw) => {
    const task = outline?.tasks.get(taskOf(flaw));
    if (!task || flaw.accepted) return [];
    const [offset] = rangeOf(source, task) ?? [0];
    const line = source.slice(0, offset).split("\n").length;
    const message = `${task.id}: ${flaw.message}`;
    return { severity: "warning", message, line, offset, task: task.key, flaw: FLAWS[flaw.kind] };
  });
}

/** From `TASK=CODE TASK=CODE`. A call that hangs has no code, and so cannot be asked for. */
export function failuresOf(cause: string) {
  const failures = Array.from(cause.matchAll(/(\S+?)=(.+?)(?= \S+=|$)/g), ([, task = "", code = ""]) => ({
    task,
    code,
  }));
  return failures.some(({ code }) => code === "hang") ? undefined : failures;
}

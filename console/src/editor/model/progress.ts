/** What an execution did, for each task of the drawing. */

import { asList, targetOf } from "./data";
import type { Label, Wire } from "./drawing";
import { FLOW, type Outline } from "./outline";

export interface TaskRun {
  taskId: string;
  state: string;
  branch?: string | null;
  /** The attempts, or how many there were. */
  attempts?: number | readonly unknown[];
  error?: { code: string; message?: string } | null;
  /** Whether an error link or a Shield took the failure. */
  handled?: boolean | string | null;
  held?: boolean;
  /** How its undo ended. */
  undo?: string | null;
}

/** All runs of one task; in a loop there is one for each item. */
export interface Progress {
  /** The run that most needs attention. */
  run: TaskRun;
  runs: number;
  failed: number;
}

const BY_ATTENTION = ["FAILED", "RETRYING", "RUNNING", "PAUSED", "KILLING", "KILLED", "WARNING"];

function attention({ state, handled }: TaskRun): number {
  const rank = BY_ATTENTION.indexOf(state === "FAILED" && handled ? "WARNING" : state);
  return rank < 0 ? Number(state !== "SKIPPED") : BY_ATTENTION.length + 1 - rank;
}

export function progressOf(taskRuns: readonly TaskRun[]): Map<string, Progress> {
  const progress = new Map<string, Progress>();
  for (const run of taskRuns) {
    const entry = progress.get(run.taskId) ?? { run, runs: 0, failed: 0 };
    entry.runs += 1;
    entry.failed += Number(run.state === "FAILED");
    if (attention(run) > attention(entry.run)) entry.run = run;
    progress.set(run.taskId, entry);
  }
  return progress;
}

/** Which wires and labels lie on the way that it went. */
export const pathTaken = (progress: Map<string, Progress>, outline: Outline) => ({
  taken: (wire: Wire) => wasTaken(wire, progress, outline),
  reached: ({ task, link, failure }: Label) =>
    progress.has(task ?? "") && (!link || !failure || Boolean(progress.get(link.from)?.failed)),
});

const PASSED = ["SUCCESS", "WARNING", "SKIPPED"];

export function wasTaken(wire: Wire, progress: Map<string, Progress>, outline: Outline): boolean {
  const { from, to } = wire;
  if ((to && !progress.has(to)) || wire.unless?.some((key) => progress.has(key))) return false;
  if (!from) return true;
  if (from === FLOW) return outline.flow.lanes[0]?.tasks.every((task) => passed(task.key)) ?? false;
  const source = progress.get(from);
  if (!source) return false;
  if (wire.failure && wire.direct) return source.failed > 0;
  return passed(from) || (!wire.direct && to !== undefined);

  function passed(key: string): boolean {
    const entry = progress.get(key);
    if (!entry) return false;
    if (PASSED.includes(entry.run.state) || (entry.failed > 0 && entry.failed < entry.runs)) return true;
    const links = asList(outline.tasks.get(key)?.data.onError);
    const wentElsewhere = wire.direct && links.some((link) => progress.has(targetOf(link)));
    return Boolean(entry.run.handled) && !wentElsewhere;
  }
}

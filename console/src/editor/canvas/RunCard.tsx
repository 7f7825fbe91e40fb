/** A task as an execution or a rehearsal left it. */

import { RotateCw } from "lucide-react";
import { plural } from "../../lib/format";
import { Badge, lookOf, StateBadge } from "../../ui";
import { FLOW, type Task } from "../model/outline";
import type { Progress } from "../model/progress";
import { detailOf, nameOf } from "./looks";
import { TypeIcon } from "./TypeIcon";

function noteOn({ run, runs, failed }: Progress): string {
  return [
    run.state !== "SUCCESS" && run.error?.code,
    run.handled && "handled",
    run.held && "held",
    run.undo && (run.undo === "SUCCESS" ? "Undone" : "Its undo failed"),
    runs > 1 && (failed ? `${failed} of ${runs} failed` : plural(runs, "run")),
  ]
    .filter(Boolean)
    .join(" · ");
}

interface Props {
  task: Task;
  progress?: Progress;
  selected: boolean;
  current: boolean;
  onSelect(key: string): void;
}

export function RunCard({ task, progress, selected, current, onSelect }: Props) {
  const isFlow = task.key === FLOW;
  const state = progress?.run.state ?? "NOT_RUN";
  const { tone } = lookOf(state);
  const { attempts = 0 } = progress?.run ?? {};
  const tries = typeof attempts === "number" ? attempts : attempts.length;
  const note = (progress && noteOn(progress)) || (isFlow ? "Start" : detailOf(task));
  return (
    <div className="task-card" data-state={isFlow ? undefined : state} data-tone={tone}>
      <button
        type="button"
        data-task={task.key}
        tabIndex={current ? 0 : -1}
        aria-pressed={selected}
        title={[nameOf(task), note, progress?.run.error?.message].filter(Boolean).join("\n")}
        onClick={() => onSelect(task.key)}
      >
        <TypeIcon type={task.type} tone={tone} />
        <span className="task-words">
          <strong className="truncate">{nameOf(task)}</strong>
          <span className="truncate">{note}</span>
        </span>
        <span className="task-marks">
          {tries > 1 && (
            <Badge tone="warning">
              <RotateCw size={11} role="img" aria-label="Attempts:" />
              {tries}
            </Badge>
          )}
          {!isFlow && <StateBadge state={state} />}
        </span>
      </button>
    </div>
  );
}

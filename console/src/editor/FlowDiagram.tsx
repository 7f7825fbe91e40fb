/** The flow as an execution went through it. */

import { ReactFlowProvider } from "@xyflow/react";
import { RotateCw } from "lucide-react";
import { useCallback, useMemo } from "react";
import { plural } from "../lib/format";
import { Badge, Empty, lookOf, StateBadge } from "../ui";
import { Board } from "./canvas/Board";
import { detailOf, nameOf } from "./canvas/looks";
import { TypeIcon } from "./canvas/TypeIcon";
import { Wires } from "./canvas/Wires";
import { layOut } from "./model/layout";
import { FLOW, readOutline, type Task } from "./model/outline";
import { type Progress, progressOf, type TaskRun, wasTaken } from "./model/progress";

interface Props {
  source: string;
  taskRuns: readonly TaskRun[];
  selected?: string;
  onSelect(taskId: string): void;
}

export default function FlowDiagram({ source, taskRuns, selected, onSelect }: Props) {
  const outline = useMemo(() => readOutline(source), [source]);
  const drawing = useMemo(() => outline && layOut(outline, false), [outline]);
  const progress = useMemo(() => progressOf(taskRuns), [taskRuns]);
  const card = useCallback(
    (task: Task, current: boolean) => (
      <RunCard
        {...{ task, current, onSelect }}
        progress={progress.get(task.key)}
        selected={task.key === selected}
      />
    ),
    [progress, selected, onSelect],
  );
  if (!outline || !drawing)
    return <Empty title="This flow cannot be drawn">Its text is not valid YAML.</Empty>;
  return (
    <ReactFlowProvider>
      <Board label="Topology" drawing={drawing} selected={selected} card={card}>
        <Wires
          drawing={drawing}
          taken={(wire) => wasTaken(wire, progress, outline)}
          reached={({ task, link, failure }) =>
            progress.has(task ?? "") && (!link || !failure || Boolean(progress.get(link.from)?.failed))
          }
        />
      </Board>
    </ReactFlowProvider>
  );
}

function noteOn({ run, runs, failed }: Progress): string {
  return [
    run.state !== "SUCCESS" && run.error?.code,
    run.handled && "handled",
    runs > 1 && (failed ? `${failed} of ${runs} failed` : plural(runs, "run")),
  ]
    .filter(Boolean)
    .join(" · ");
}

interface CardProps extends Pick<Props, "onSelect"> {
  task: Task;
  progress?: Progress;
  selected: boolean;
  current: boolean;
}

function RunCard({ task, progress, selected, current, onSelect }: CardProps) {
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
        onClick={() => isFlow || onSelect(task.id)}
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

/** The flow as an execution went through it. */

import { ReactFlowProvider } from "@xyflow/react";
import { useCallback, useMemo } from "react";
import { Empty } from "../ui";
import { Board } from "./canvas/Board";
import { RunCard } from "./canvas/RunCard";
import { Wires } from "./canvas/Wires";
import { layOut } from "./model/layout";
import { FLOW, readOutline, type Task } from "./model/outline";
import { pathTaken, progressOf, type TaskRun } from "./model/progress";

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
        {...{ task, current }}
        onSelect={(key) => key === FLOW || onSelect(task.id)}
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
        <Wires drawing={drawing} {...pathTaken(progress, outline)} />
      </Board>
    </ReactFlowProvider>
  );
}

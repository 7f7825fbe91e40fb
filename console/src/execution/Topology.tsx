import FlowDiagram from "../editor/FlowDiagram";
import { Loaded } from "../ui";
import { useSource, type Overview } from "./queries";
import type { TaskRun } from "./runs";

interface Props {
  execution: Overview;
  runs: TaskRun[];
  selected?: string;
  onSelect(run: number): void;
}

export default function Topology({ execution, runs, selected, onSelect }: Props) {
  const flow = useSource(execution);

  function selectTask(taskId: string) {
    const ofTask = runs.filter((run) => run.taskId === taskId);
    const telling = ofTask.find((run) => run.error) ?? ofTask.at(-1);
    if (telling) onSelect(telling.number);
  }

  return (
    <Loaded query={flow} what="the flow">
      {({ source }) => (
        <div className="topology">
          <FlowDiagram source={source} taskRuns={runs} selected={selected} onSelect={selectTask} />
        </div>
      )}
    </Loaded>
  );
}

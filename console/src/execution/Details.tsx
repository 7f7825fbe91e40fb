import { Link } from "react-router";
import { useExecutions, type Summary } from "../activity/queries";
import { moment, taskName } from "../lib/format";
import { activityPath } from "../lib/links";
import { Badge, ExecutionLink, Facts, hasContent, Json, StateIcon, Time } from "../ui";
import { Files } from "./Files";
import type { Overview } from "./queries";
import type { TaskRun } from "./runs";

interface Props {
  execution: Overview;
  superseded: TaskRun[];
  onSelect(run: number): void;
}

function Relative({ execution }: { execution: Summary }) {
  return (
    <span className="row relative">
      <StateIcon state={execution.state} />
      <ExecutionLink id={execution.id} flow={execution} />
      <span className="muted">
        <Time at={execution.startedAt} />
      </span>
    </span>
  );
}

export function Details({ execution, superseded, onSelect }: Props) {
  const { id, namespace, flowId, inputs, outputs, trigger } = execution;
  const labels = Object.entries(execution.labels).filter(([name]) => !name.startsWith("system."));
  const children = useExecutions({ parentId: id, oldestFirst: true, limit: 20 });
  const replays = useExecutions({ replayOf: id, oldestFirst: true, limit: 20 }).data;
  const neighbours = { namespace, flowId, cursor: id, limit: 1 };
  const [earlier] = useExecutions(neighbours).data ?? [];
  const [later] = useExecutions({ ...neighbours, oldestFirst: true }).data ?? [];
  return (
    <div className="tab-scroll stack" tabIndex={0}>
      <Facts
        items={{
          Started: moment(execution.startedAt),
          Ended: execution.endedAt && moment(execution.endedAt),
          Labels: labels.length > 0 && (
            <span className="row wrap">
              {labels.map(([name, value]) => (
                <Badge key={name}>
                  {name}: {value}
                </Badge>
              ))}
            </span>
          ),
          "Earlier execution": earlier && <Relative execution={earlier} />,
          "Later execution": later && <Relative execution={later} />,
          Replays:
            !!replays?.length && replays.map((replay) => <Relative key={replay.id} execution={replay} />),
          Children: !!children.data?.length && (
            <>
              {children.data.map((child) => (
                <Relative key={child.id} execution={child} />
              ))}
              {children.hasMore && <Link to={activityPath({ parent: id })}>All children</Link>}
            </>
          ),
          "Replaced task runs": superseded.length > 0 && (
            <span className="row wrap">
              {superseded.map((run) => (
                <button
                  key={run.number}
                  type="button"
                  className="text-button"
                  onClick={() => onSelect(run.number)}
                >
                  {taskName(run)}
                </button>
              ))}
            </span>
          ),
        }}
      />
      {Object.entries({ Inputs: inputs, Trigger: trigger, Outputs: outputs }).map(
        ([label, value]) => hasContent(value) && <Json key={label} label={label} value={value} />,
      )}
      <Files value={[inputs, outputs]} />
    </div>
  );
}

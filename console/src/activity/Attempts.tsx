import { decisionLabel } from "../execution/runs";
import { taskName } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import {
  ChoiceFilter,
  Elapsed,
  ExecutionLink,
  Loaded,
  StateBadge,
  Table,
  TextFilter,
  Time,
  type Column,
} from "../ui";
import { useAttempts, type FoundAttempt } from "./queries";
import { ErrorLine, NothingFound, type ViewProps } from "./view";

const COLUMNS: Column<FoundAttempt>[] = [
  { title: "State", width: "88px", cell: ({ attempt }) => <StateBadge state={attempt.state} /> },
  {
    title: "Flow",
    width: "minmax(0, 2fr)",
    cell: (each) => <ExecutionLink id={each.executionId} flow={each} run={each.taskRun} />,
  },
  {
    title: "Task",
    width: "minmax(0, 1.5fr)",
    cell: (each) => <span className="truncate">{taskName(each)}</span>,
  },
  { title: "Attempt", width: "52px", align: "end", minor: true, cell: ({ attempt }) => attempt.number },
  {
    title: "Error",
    width: "minmax(0, 4fr)",
    minor: true,
    cell: ({ attempt }) => attempt.error && <ErrorLine error={attempt.error} />,
  },
  {
    title: "Decision",
    width: "120px",
    minor: true,
    cell: ({ attempt }) =>
      attempt.decision && <span title={attempt.reason ?? ""}>{decisionLabel(attempt.decision)}</span>,
  },
  { title: "Started", width: "76px", minor: true, cell: ({ attempt }) => <Time at={attempt.startedAt} /> },
  {
    title: "Took",
    width: "76px",
    align: "end",
    minor: true,
    cell: ({ attempt }) => <Elapsed from={attempt.startedAt} to={attempt.endedAt} />,
  },
];

const RETRYING = [
  ["1", "Still retrying"],
  ["3", "Retrying, 3+ failures"],
  ["10", "Retrying, 10+ failures"],
] as [string, string][];

export function Attempts({ flow, flowFilter }: ViewProps) {
  const [param, change] = useUrlState();
  const attempts = useAttempts({
    ...flow,
    taskId: param("task"),
    code: param("code"),
    retryingAfter: Number(param("retrying")) || undefined,
  });
  return (
    <>
      <div className="toolbar">
        {flowFilter}
        <ChoiceFilter
          label="Retrying"
          any="All attempts"
          options={RETRYING}
          value={param("retrying")}
          onChange={(retrying) => change({ retrying })}
        />
        <TextFilter label="Task id" value={param("task")} onChange={(task) => change({ task })} />
        <TextFilter label="Error code" value={param("code")} onChange={(code) => change({ code })} />
      </div>
      <Loaded query={attempts} what="attempts">
        {(rows) =>
          rows.length ? (
            <Table
              label="Attempts"
              columns={COLUMNS}
              rows={rows}
              keyOf={(each) => `${each.executionId} ${each.taskRun} ${each.attempt.number}`}
              onEnd={attempts.more}
            />
          ) : (
            <NothingFound what="attempts" filters={["flow", "task", "code", "retrying"]} />
          )
        }
      </Loaded>
    </>
  );
}

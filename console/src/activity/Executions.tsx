import { OctagonX, RotateCcw, X } from "lucide-react";
import { useState } from "react";
import { useMay } from "../api/session";
import { DAY, HOUR, moment, shortId } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import {
  Button,
  ChoiceFilter,
  Elapsed,
  ExecutionLink,
  Loaded,
  lookOf,
  StateBadge,
  Table,
  TextFilter,
  Time,
  type Column,
} from "../ui";
import { BulkDialog, type BulkAction } from "./BulkDialog";
import { useExecutions, type Summary } from "./queries";
import { ErrorLine, NothingFound, type ViewProps } from "./view";

const STATES = [
  "FAILED",
  "RETRYING",
  "PAUSED",
  "RUNNING",
  "QUEUED",
  "WARNING",
  "SUCCESS",
  "KILLED",
  "CANCELLED",
  "RETRIED",
];
const PERIODS = [
  ["1h", "Last hour", HOUR],
  ["24h", "Last 24 hours", DAY],
  ["7d", "Last 7 days", 7 * DAY],
  ["30d", "Last 30 days", 30 * DAY],
] as const;
const FILTERS = ["flow", "state", "code", "label", "period", "since", "until", "parent"];

const COLUMNS: Column<Summary>[] = [
  { title: "State", width: "88px", cell: (each) => <StateBadge state={each.state} /> },
  { title: "Flow", width: "minmax(0, 2fr)", cell: (each) => <ExecutionLink id={each.id} flow={each} /> },
  {
    title: "Error",
    width: "minmax(0, 4fr)",
    minor: true,
    cell: ({ error }) =>
      error && (
        <>
          {error.taskId}
          <ErrorLine error={error} />
        </>
      ),
  },
  {
    title: "Id",
    width: "64px",
    minor: true,
    cell: (each) => <code className="muted">{shortId(each.id)}</code>,
  },
  { title: "Started", width: "76px", cell: (each) => <Time at={each.startedAt} /> },
  {
    title: "Took",
    width: "84px",
    align: "end",
    minor: true,
    cell: (each) => <Elapsed from={each.startedAt} to={each.endedAt} />,
  },
  { title: "Usage", width: "48px", align: "end", minor: true, cell: (each) => each.cost.toLocaleString() },
];

export function Executions({ flow, flowFilter }: ViewProps) {
  const [param, change] = useUrlState();
  const may = useMay();
  const [chosen, setChosen] = useState(new Set<string>());
  const [bulk, setBulk] = useState<{ action: BulkAction; ids: string[] }>();
  const [state, label, since, until, parent] = ["state", "label", "since", "until", "parent"].map(param);
  const executions = useExecutions({
    ...flow,
    state: state?.split(","),
    errorCode: param("code"),
    labels: label?.includes(":") ? [label] : undefined,
    within: PERIODS.find(([id]) => id === param("period"))?.[2],
    since,
    until,
    parentId: parent,
  });

  const operable = executions.data?.filter((each) => may("operator", each.namespace)) ?? [];
  const selected = operable.filter((each) => chosen.has(each.id));
  const choose = (all: Summary[]) => setChosen(new Set(all.map((each) => each.id)));
  const selection: Column<Summary> = {
    title: "Selected",
    width: "16px",
    heading: (
      <input
        type="checkbox"
        aria-label="Select all that are listed"
        checked={selected.length === operable.length}
        onChange={({ target }) => choose(target.checked ? operable : [])}
      />
    ),
    cell: (each) =>
      may("operator", each.namespace) && (
        <input
          type="checkbox"
          aria-label={`Select ${each.flowId} ${shortId(each.id)}`}
          checked={chosen.has(each.id)}
          onChange={({ target }) =>
            choose(target.checked ? [...selected, each] : selected.filter(({ id }) => id !== each.id))
          }
        />
      ),
  };
  const begin = (action: BulkAction) => setBulk({ action, ids: selected.map((each) => each.id) });

  return (
    <>
      <div className="toolbar">
        {flowFilter}
        <ChoiceFilter
          label="State"
          any="Any state"
          options={STATES.map((each) => [each, lookOf(each).label])}
          value={state}
          onChange={(state) => change({ state })}
        />
        {since ? (
          <Button icon={X} onClick={() => change({ since: null, until: null })}>
            From {moment(since)}
          </Button>
        ) : (
          <ChoiceFilter
            label="Started"
            any="Any time"
            options={PERIODS.map(([id, name]) => [id, name])}
            value={param("period")}
            onChange={(period) => change({ period })}
          />
        )}
        <TextFilter label="Error code" value={param("code")} onChange={(code) => change({ code })} />
        <TextFilter label="Label, as key:value" value={label} onChange={(label) => change({ label })} />
        {parent && (
          <Button icon={X} onClick={() => change({ parent: null })}>
            Children of {shortId(parent)}
          </Button>
        )}
        {selected.length > 0 && (
          <div className="row bulk">
            <strong>{selected.length} selected</strong>
            <Button icon={RotateCcw} onClick={() => begin("restart")}>
              Restart
            </Button>
            <Button icon={OctagonX} onClick={() => begin("kill")}>
              Kill
            </Button>
          </div>
        )}
      </div>
      <Loaded query={executions} what="executions">
        {(rows) =>
          rows.length ? (
            <Table
              label="Executions"
              columns={operable.length ? [selection, ...COLUMNS] : COLUMNS}
              rows={rows}
              keyOf={(each) => each.id}
              onEnd={executions.more}
            />
          ) : (
            <NothingFound what="executions" filters={FILTERS} />
          )
        }
      </Loaded>
      {bulk && <BulkDialog {...bulk} onDone={() => choose([])} onClose={() => setBulk(undefined)} />}
    </>
  );
}

import { lazy, Suspense, useMemo } from "react";
import { Link, useParams } from "react-router";
import { flowPath } from "../lib/links";
import { useUrlState } from "../lib/useUrlState";
import { Live } from "../shell/Live";
import { useTitle } from "../shell/useTitle";
import {
  CopyButton,
  Elapsed,
  ExecutionLink,
  Facts,
  FlowName,
  Loaded,
  Loading,
  lookOf,
  StateBadge,
  Tabs,
  Time,
} from "../ui";
import { Details } from "./Details";
import { Diagnosis } from "./Diagnosis";
import { findings } from "./findings";
import { Gantt } from "./Gantt";
import { History } from "./History";
import { Logs } from "./Logs";
import { KillButton, ReplayButton } from "./operations/buttons";
import { useOverview, useRuns, type Overview } from "./queries";
import { RunPanel, useIsNarrow } from "./RunPanel";
import "./execution.css";
import "./gantt.css";
import "./logs.css";

const Topology = lazy(() => import("./Topology"));

export function ExecutionPage() {
  const { id = "" } = useParams();
  const overview = useOverview(id);
  const runs = useRuns(id);
  return (
    <Loaded query={overview} what="the execution">
      {(execution) => <Execution key={id} execution={execution} runs={runs} />}
    </Loaded>
  );
}

function Execution({ execution, runs }: { execution: Overview; runs: ReturnType<typeof useRuns> }) {
  useTitle(`${execution.flowId}: ${lookOf(execution.state).label}`);
  const [param, change] = useUrlState();
  const isNarrow = useIsNarrow();
  const current = runs.data?.current;
  const found = useMemo(() => findings(execution, current ?? []), [execution, current]);

  // Until somebody chooses, the panel shows what failed, if there is room for it.
  const suggested = execution.endedAt && !isNarrow ? found[0]?.number : undefined;
  const selected = param("run") ? Number(param("run")) || undefined : suggested;
  const run = selected ? runs.data?.all[selected - 1] : undefined;
  const select = (number: number) => change({ run: number });

  const tabs = [
    { id: "gantt", label: "Gantt" },
    { id: "logs", label: "Logs", count: execution.logCount },
    { id: "topology", label: "Topology" },
    { id: "details", label: "Details" },
    { id: "history", label: "History", count: execution.activity.length },
  ];
  const tab = tabs.find(({ id }) => id === param("tab"))?.id ?? "gantt";

  return (
    <div className="page fill execution">
      <Heading execution={execution} />
      <Diagnosis execution={execution} runs={current ?? []} found={found} onSelect={select} />
      <div className="workbench">
        <div className="card">
          <Tabs label="Views of the execution" tabs={tabs} selected={tab} onSelect={(tab) => change({ tab })}>
            <Loaded query={runs} what="task runs">
              {(all) => (
                <>
                  {tab === "gantt" && (
                    <Gantt
                      runs={all.current}
                      startedAt={execution.startedAt}
                      endedAt={execution.endedAt}
                      selected={selected}
                      onSelect={select}
                    />
                  )}
                  {tab === "logs" && <Logs id={execution.id} runs={all.all} />}
                  {tab === "topology" && (
                    <Suspense fallback={<Loading what="the diagram" />}>
                      <Topology
                        execution={execution}
                        runs={all.current}
                        selected={run?.taskId}
                        onSelect={select}
                      />
                    </Suspense>
                  )}
                  {tab === "details" && (
                    <Details
                      execution={execution}
                      superseded={all.all.filter((each) => all.superseded.has(each.number))}
                      onSelect={select}
                    />
                  )}
                  {tab === "history" && <History execution={execution} />}
                </>
              )}
            </Loaded>
          </Tabs>
        </div>
        {run && (
          <RunPanel
            key={run.number}
            execution={execution}
            run={run}
            onClose={() => change({ run: "none" })}
            onShowLogs={() =>
              change({ tab: "logs", task: null, of: run.number, ...(isNarrow && { run: null }) })
            }
          />
        )}
      </div>
    </div>
  );
}

function Heading({ execution }: { execution: Overview }) {
  const { id, namespace, flowId, startedAt, endedAt } = execution;
  const link = (other: string | null) => other && <ExecutionLink id={other} />;
  return (
    <header className="execution-head stack">
      <div className="row wrap">
        <h1>
          <Link to={flowPath(namespace, flowId)} className="plain-link">
            <FlowName namespace={namespace} flowId={flowId} />
          </Link>
        </h1>
        <span role="status" className="row">
          <StateBadge state={execution.state} />
        </span>
        <span className="grow" />
        <Live executionId={id} />
        <ReplayButton execution={execution} />
        <KillButton execution={execution} />
      </div>
      <Facts
        inline
        items={{
          Started: (
            <>
              <Time at={startedAt} />
              {execution.triggerId
                ? ` by the trigger ${execution.triggerId}`
                : execution.startedBy && ` by ${execution.startedBy}`}
            </>
          ),
          [endedAt ? "Took" : "So far"]: <Elapsed from={startedAt} to={endedAt} />,
          Usage: execution.cost.toLocaleString(),
          Revision: execution.revision || "unsaved",
          Id: (
            <>
              <code>{id}</code>
              <CopyButton text={id} what="the id" />
            </>
          ),
          Parent: link(execution.parentId),
          "Retry of": link(execution.retryOf),
          "Retried as": link(execution.retriedAs),
          "Replay of": link(execution.replayOf),
        }}
      />
    </header>
  );
}

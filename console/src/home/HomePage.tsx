import { useQuery, keepPreviousData } from "@tanstack/react-query";
import { Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useAttempts, useExecutions } from "../activity/queries";
import { ErrorLine } from "../activity/view";
import { api, unwrap } from "../api/client";
import type { Paged } from "../api/paged";
import { useMay, useMe } from "../api/session";
import { useFlows } from "../flows/queries";
import { DAY, HOUR, taskName } from "../lib/format";
import { activityPath } from "../lib/links";
import { useUrlState } from "../lib/useUrlState";
import { Live } from "../shell/Live";
import { Page } from "../shell/Page";
import { ChoiceFilter, Empty, ExecutionLink, Loaded, lookOf, Notice, StateIcon, Time } from "../ui";
import { FailureChart } from "./FailureChart";
import { OpenNow } from "./OpenNow";
import "./home.css";

const RANGES = {
  "24h": { name: "Last 24 hours", period: HOUR, periods: 24 },
  "7d": { name: "Last 7 days", period: 6 * HOUR, periods: 28 },
  "30d": { name: "Last 30 days", period: DAY, periods: 30 },
};
const LISTED = 6;

export function HomePage() {
  const { shouldSetPassword } = useMe();
  const may = useMay();
  const isNew = useFlows().data?.length === 0;
  return (
    <Page title="Home" actions={<Live />}>
      {shouldSetPassword && (
        <Notice tone="accent">
          You came in by a link that works once. <Link to="/settings/account">Set a password</Link> to sign in
          again later.
        </Notice>
      )}
      {isNew ? (
        <div className="card">
          <Empty
            icon={Workflow}
            title="No flows yet"
            action={
              may("editor") && (
                <Link to="/flows/new" className="button primary">
                  Create a flow
                </Link>
              )
            }
          >
            This page shows what has failed, and what is retrying or waiting. To see it with examples, run{" "}
            <code>stanchion demo --serve</code>.
          </Empty>
        </div>
      ) : (
        <Overview />
      )}
    </Page>
  );
}

function Overview() {
  const [param, change] = useUrlState();
  const range = (["7d", "30d"] as const).find((id) => id === param("range")) ?? "24h";
  const { name, period, periods } = RANGES[range];
  const counts = useQuery({
    queryKey: ["live", "counts", range],
    queryFn: () =>
      unwrap(api.GET("/api/v1/counts", { params: { query: { period: period / 1000, periods } } })),
    placeholderData: keepPreviousData,
  });
  const failed = useExecutions({ state: ["FAILED"], limit: LISTED });
  const retrying = useAttempts({ retryingAfter: 1, limit: LISTED });
  const paused = useExecutions({ state: ["PAUSED"], oldestFirst: true, limit: LISTED });
  const failures = counts.data?.ended.FAILED?.reduce((sum, count) => sum + count, 0);

  return (
    <>
      <div className="tiles">
        <Tile
          state="FAILED"
          count={failures}
          when={name.toLowerCase()}
          filters={{ since: counts.data?.starts[0] ?? "" }}
        />
        {["RETRYING", "PAUSED", "RUNNING"].map((state) => (
          <Tile key={state} state={state} count={counts.data?.now[state]} when="now" />
        ))}
      </div>
      <OpenNow />
      <section className="card">
        <header>
          <h2 className="grow">Failures over time</h2>
          <ChoiceFilter
            label="Range"
            any={RANGES["24h"].name}
            options={[
              ["7d", RANGES["7d"].name],
              ["30d", RANGES["30d"].name],
            ]}
            value={param("range")}
            onChange={(range) => change({ range })}
          />
        </header>
        <Loaded query={counts} what="the chart">
          {(data) => <FailureChart counts={data} period={period} />}
        </Loaded>
      </section>
      <div className="digests">
        <Digest title="Latest failures" list={failed} all={{ state: "FAILED" }} empty="Nothing has failed.">
          {(each) => (
            <Line
              key={each.id}
              link={<ExecutionLink id={each.id} flow={each} />}
              task={each.error?.taskId}
              aside={<Time at={each.endedAt ?? each.startedAt} />}
            >
              {each.error && <ErrorLine error={each.error} />}
            </Line>
          )}
        </Digest>
        <div className="stack">
          <Digest
            title="Retrying now"
            list={retrying}
            all={{ view: "attempts", retrying: "1" }}
            empty="Nothing is being retried."
          >
            {({ attempt, ...each }) => (
              <Line
                key={`${each.executionId} ${each.taskRun}`}
                link={<ExecutionLink id={each.executionId} flow={each} run={each.taskRun} />}
                task={taskName(each)}
                aside={
                  <>
                    attempt {attempt.number + 1}{" "}
                    {each.taskState === "RETRYING" && attempt.retryAt ? (
                      <Time at={attempt.retryAt} />
                    ) : (
                      "is running"
                    )}
                  </>
                }
              >
                {attempt.error && <ErrorLine error={attempt.error} />}
              </Line>
            )}
          </Digest>
          <Digest title="Waiting now" list={paused} all={{ state: "PAUSED" }} empty="Nothing is waiting.">
            {(each) => (
              <Line
                key={each.id}
                link={<ExecutionLink id={each.id} flow={each} />}
                aside={
                  <>
                    started <Time at={each.startedAt} />
                  </>
                }
              />
            )}
          </Digest>
        </div>
      </div>
    </>
  );
}

function Tile({
  state,
  count,
  when,
  filters,
}: {
  state: string;
  count?: number;
  when: string;
  filters?: Record<string, string>;
}) {
  return (
    <Link className="card tile" to={activityPath({ state, ...filters })}>
      <span className="row">
        <span aria-hidden className="row">
          <StateIcon state={state} />
        </span>
        {lookOf(state).label} <span className="muted truncate">{when}</span>
      </span>
      <strong>{count?.toLocaleString() ?? "–"}</strong>
    </Link>
  );
}

interface DigestProps<Item> {
  title: string;
  list: Paged<Item>;
  /** The filters that show all of them in Activity. */
  all: Record<string, string>;
  empty: string;
  children(item: Item): ReactNode;
}

function Digest<Item>({ title, list, all, empty, children }: DigestProps<Item>) {
  return (
    <section className="card">
      <header>
        <h2 className="grow">{title}</h2>
        <Link to={activityPath(all)} aria-label={`See all: ${title}`}>
          See all
        </Link>
      </header>
      <Loaded query={list} what="">
        {(items) => (
          <ul className="lines">
            {items.length ? items.slice(0, LISTED).map(children) : <li className="muted">{empty}</li>}
          </ul>
        )}
      </Loaded>
    </section>
  );
}

function Line({
  link,
  task,
  aside,
  children,
}: {
  link: ReactNode;
  task?: string | null;
  aside: ReactNode;
  children?: ReactNode;
}) {
  return (
    <li className="digest-line">
      <div className="row">
        {link}
        <span className="grow truncate muted">{task}</span>
        <span className="muted">{aside}</span>
      </div>
      {children && <div className="row">{children}</div>}
    </li>
  );
}

import { useQuery } from "@tanstack/react-query";
import { CircleCheck, RotateCcw, SkipForward } from "lucide-react";
import { useState } from "react";
import { ErrorLine } from "../activity/view";
import { api, unwrap, type Schemas } from "../api/client";
import { useMay } from "../api/session";
import { useAction } from "../api/useAction";
import { Live } from "../shell/Live";
import { Page } from "../shell/Page";
import { Badge, Button, Empty, ExecutionLink, FlowName, Loaded, Table, Time, type Column } from "../ui";
import { MendDialog, type Remedy } from "./MendDialog";
import { useIncidents } from "./queries";
import "./incidents.css";

type Incident = Schemas["Incident"];

const PROGRESS_INTERVAL = 500;

const COLUMNS: Column<Incident>[] = [
  {
    title: "Count",
    width: "40px",
    align: "end",
    cell: (each) => <strong>{each.count.toLocaleString()}</strong>,
  },
  {
    title: "Flow",
    width: "minmax(0, 1.9fr)",
    phoneWidth: "minmax(0, 1.4fr)",
    cell: (each) => (
      <>
        <ExecutionLink id={each.exampleId} flow={each} />
        {each.held > 0 && <Badge tone="waiting">{each.held} held</Badge>}
      </>
    ),
  },
  {
    title: "Cause",
    width: "minmax(0, 4fr)",
    phoneWidth: "minmax(0, 1.2fr)",
    cell: (each) => (
      <>
        <span className="minor">{each.taskId}</span>
        <ErrorLine error={{ code: each.code, message: each.example }} />
      </>
    ),
  },
  { title: "Last 24 hours", width: "96px", minor: true, cell: (each) => <Trend counts={each.trend} /> },
  { title: "First seen", width: "76px", minor: true, cell: (each) => <Time at={each.firstSeen} /> },
  { title: "Last seen", width: "76px", minor: true, cell: (each) => <Time at={each.lastSeen} /> },
];

export function IncidentsPage() {
  return (
    <Page title="Incidents" actions={<Live />} fill>
      <Mendings />
      <div className="card">
        <Incidents />
      </div>
    </Page>
  );
}

function Incidents() {
  const may = useMay();
  const [remedy, setRemedy] = useState<Remedy>();
  const incidents = useIncidents();
  const actions: Column<Incident> = {
    title: "Actions",
    heading: null,
    width: "184px",
    phoneWidth: "72px",
    align: "end",
    cell: (incident) =>
      may("operator", incident.namespace) && (
        <>
          <Button small icon={SkipForward} onClick={() => setRemedy({ incident, action: "skip" })}>
            Skip all
          </Button>
          <Button small icon={RotateCcw} onClick={() => setRemedy({ incident, action: "restart" })}>
            Restart all
          </Button>
        </>
      ),
  };
  return (
    <>
      <Loaded query={incidents} what="incidents">
        {(rows) =>
          rows.length ? (
            <Table label="Incidents" columns={[...COLUMNS, actions]} rows={rows} keyOf={(each) => each.id} />
          ) : (
            <Empty icon={CircleCheck} title="No incidents">
              Failed and held executions are grouped here by cause, to be mended together.
            </Empty>
          )
        }
      </Loaded>
      {remedy && <MendDialog {...remedy} onClose={() => setRemedy(undefined)} />}
    </>
  );
}

function Trend({ counts }: { counts: number[] }) {
  const highest = Math.max(1, ...counts);
  return (
    <span
      className="trend"
      role="img"
      aria-label={`${counts.at(-1)} in the last hour, and ${highest} in the worst`}
    >
      {counts.map((count, hour) => (
        <span key={hour} style={{ height: `${(count / highest) * 100}%` }} />
      ))}
    </span>
  );
}

/** Those under way, and the last to end. */
function Mendings() {
  const may = useMay();
  const { data = [] } = useQuery({
    queryKey: ["live", "mendings"],
    queryFn: () => unwrap(api.GET("/api/v1/mendings")),
    refetchInterval: ({ state }) => state.data?.some((each) => each.state === "RUNNING") && PROGRESS_INTERVAL,
  });
  const stop = useAction((mending: string) =>
    unwrap(api.POST("/api/v1/mendings/{mending}/stop", { params: { path: { mending } } })),
  );
  return data
    .filter((each, index) => index === 0 || each.state === "RUNNING")
    .map((each) => (
      <div key={each.id} className="mending row wrap" role="status">
        <strong>
          {each.action === "skip" ? "Skip" : "Restart"} of <FlowName {...each} />
        </strong>
        <progress value={each.done} max={each.total || 1} aria-label="Progress" />
        <span className="grow muted">
          {each.done} of {each.total}, {each.state.toLowerCase()}
          {each.refused > 0 && `; ${each.refused} refused`} · {each.by}, <Time at={each.startedAt} />{" "}
          {each.problem}
        </span>
        {each.state === "RUNNING" && may("operator", each.namespace) && (
          <Button small onClick={() => stop.mutate(each.id)}>
            Stop
          </Button>
        )}
      </div>
    ));
}

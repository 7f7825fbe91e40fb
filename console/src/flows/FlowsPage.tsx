import { Activity, Play, Plus, Trash2, Workflow } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "../api/client";
import { useMay } from "../api/session";
import { activityPath, flowPath } from "../lib/links";
import { useUrlState } from "../lib/useUrlState";
import { Page } from "../shell/Page";
import {
  ActionDialog,
  Badge,
  Button,
  Empty,
  FlowName,
  Loaded,
  Table,
  TextFilter,
  Time,
  type Column,
} from "../ui";
import { useFlows, type FlowSummary } from "./queries";
import { RunDialog } from "./RunDialog";

const COLUMNS: Column<FlowSummary>[] = [
  {
    title: "Flow",
    width: "minmax(0, 2fr)",
    cell: (flow) => (
      <>
        <Link to={flowPath(flow.namespace, flow.id)} className="plain-link truncate">
          <FlowName namespace={flow.namespace} flowId={flow.id} />
        </Link>
        {flow.disabled && <Badge>Disabled</Badge>}
        {flow.problems.length > 0 && <Badge tone="danger">Does not load</Badge>}
      </>
    ),
  },
  {
    title: "Description",
    width: "minmax(0, 4fr)",
    minor: true,
    cell: (flow) => (
      <span className="truncate muted" title={flow.description ?? ""}>
        {flow.description}
      </span>
    ),
  },
  {
    title: "Triggers",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (flow) => (
      <span className="truncate">
        {[...new Set(flow.triggers.filter((each) => !each.disabled).map((each) => each.type))].join(", ")}
      </span>
    ),
  },
  { title: "Revision", width: "60px", minor: true, align: "end", cell: (flow) => flow.revision },
  {
    title: "Saved",
    width: "90px",
    minor: true,
    cell: (flow) => (
      <span className="muted">
        <Time at={flow.savedAt} />
      </span>
    ),
  },
];

export function FlowsPage() {
  const [param, change] = useUrlState();
  const flows = useFlows();
  const may = useMay();
  const [running, setRunning] = useState<FlowSummary>();
  const [deleting, setDeleting] = useState<FlowSummary>();

  const actions: Column<FlowSummary> = {
    title: "Actions",
    heading: null,
    width: "132px",
    phoneWidth: "104px",
    align: "end",
    cell: (flow) => (
      <>
        {may("operator", flow.namespace) && !flow.disabled && !flow.problems.length && (
          <Button small icon={Play} aria-label={`Run ${flow.id}`} onClick={() => setRunning(flow)}>
            Run
          </Button>
        )}
        <Link
          className="button ghost small icon-only"
          to={activityPath({ flow: `${flow.namespace}/${flow.id}` })}
          aria-label={`Executions of ${flow.id}`}
          title="Executions"
        >
          <Activity size={14} />
        </Link>
        {may("editor", flow.namespace) && (
          <Button
            small
            variant="ghost"
            icon={Trash2}
            aria-label={`Delete ${flow.id}`}
            onClick={() => setDeleting(flow)}
          />
        )}
      </>
    ),
  };
  const newFlow = may("editor") && (
    <Link to="/flows/new" className="button primary">
      <Plus size={14} /> New flow
    </Link>
  );
  const wanted = param("search")?.toLowerCase() ?? "";

  return (
    <Page title="Flows" actions={newFlow} fill>
      <div className="card">
        <div className="toolbar">
          <TextFilter label="Find a flow" value={param("search")} onChange={(search) => change({ search })} />
        </div>
        <Loaded query={flows} what="flows">
          {(all) => {
            const found = all.filter((flow) =>
              `${flow.namespace}.${flow.id} ${flow.description ?? ""}`.toLowerCase().includes(wanted),
            );
            if (found.length)
              return (
                <Table
                  label="Flows"
                  columns={[...COLUMNS, actions]}
                  rows={found}
                  keyOf={(flow) => `${flow.namespace}/${flow.id}`}
                />
              );
            if (all.length) return <Empty title="No flow matches" />;
            return (
              <Empty icon={Workflow} title="No flows yet">
                Draw one with New flow, or run a file with <code>stanchion run</code>.
              </Empty>
            );
          }}
        </Loaded>
      </div>
      {running && (
        <RunDialog namespace={running.namespace} flowId={running.id} onClose={() => setRunning(undefined)} />
      )}
      {deleting && (
        <ActionDialog
          title={`Delete ${deleting.id}?`}
          verb="Delete"
          danger
          intro="Its triggers stop, and other flows can no longer call it. Its executions stay."
          onClose={() => setDeleting(undefined)}
          act={async () => {
            await unwrap(
              api.DELETE("/api/v1/flows/{namespace}/{flow}", {
                params: { path: { namespace: deleting.namespace, flow: deleting.id } },
              }),
            );
            return `Deleted ${deleting.id}.`;
          }}
        />
      )}
    </Page>
  );
}

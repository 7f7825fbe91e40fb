import { api, unwrap, type Schemas } from "../api/client";
import { usePaged } from "../api/paged";
import { moment } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { Empty, ExecutionLink, Loaded, Table, TextFilter, type Column } from "../ui";

const COLUMNS: Column<Schemas["AuditLine"]>[] = [
  {
    title: "When",
    width: "190px",
    minor: true,
    cell: (line) => <span className="muted">{moment(line.at)}</span>,
  },
  { title: "Who", width: "minmax(0, 1fr)", cell: (line) => <span className="truncate">{line.actor}</span> },
  { title: "Action", width: "150px", cell: (line) => <code>{line.action}</code> },
  {
    title: "Target",
    width: "minmax(0, 1.6fr)",
    cell: ({ action, target }) =>
      /^(execution|todo)\./.test(action) ? (
        <ExecutionLink id={target} />
      ) : (
        <span className="truncate" title={target}>
          {target}
        </span>
      ),
  },
  {
    title: "Namespace",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (line) => <span className="truncate">{line.namespace}</span>,
  },
  {
    title: "Detail",
    width: "minmax(0, 3fr)",
    minor: true,
    cell: (line) => (
      <span className="truncate muted" title={line.detail ?? ""}>
        {line.detail}
      </span>
    ),
  },
];

export function Audit() {
  const [param, change] = useUrlState();
  const filters = { actor: param("actor"), action: param("action"), target: param("target") };
  const lines = usePaged(["audit", filters], (cursor) =>
    unwrap(api.GET("/api/v1/audit", { params: { query: { ...filters, cursor } } })),
  );
  return (
    <>
      <div className="toolbar">
        <TextFilter label="Who" value={filters.actor} onChange={(actor) => change({ actor })} />
        <TextFilter label="Action" value={filters.action} onChange={(action) => change({ action })} />
        <TextFilter label="Target" value={filters.target} onChange={(target) => change({ target })} />
      </div>
      <Loaded query={lines} what="the audit log">
        {(rows) =>
          rows.length ? (
            <Table
              label="Audit log"
              columns={COLUMNS}
              rows={rows}
              keyOf={(line) => line.id}
              onEnd={lines.more}
            />
          ) : (
            <Empty title="No entry matches">A filter takes a whole name.</Empty>
          )
        }
      </Loaded>
    </>
  );
}

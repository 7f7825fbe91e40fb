import { Unplug } from "lucide-react";
import { api, unwrap } from "../api/client";
import { useMay } from "../api/session";
import { duration } from "../lib/format";
import { Live } from "../shell/Live";
import { Page } from "../shell/Page";
import {
  ActionDialog,
  DialogButton,
  Empty,
  ErrorCode,
  Field,
  FlowName,
  Loaded,
  Table,
  type Column,
} from "../ui";
import { BREAKER_STATES, Calls, type Dependency, isBlocking } from "./breakers";
import { useDependencies } from "./queries";

/** Each flow declares its own; those that agree are said once. */
function limitsOf({ flows }: Dependency): string {
  const declared = Object.values(flows).map(({ breaker, rateLimit, concurrency, retryBudget }) =>
    [
      breaker && `Opens after ${breaker.failures}, for ${duration(breaker.cooldown * 1000)}`,
      rateLimit,
      concurrency && `${concurrency} at once`,
      retryBudget && `${retryBudget} retries`,
    ]
      .filter(Boolean)
      .join(" · "),
  );
  return [...new Set(declared)].filter(Boolean).join("; or ") || "None";
}

const COLUMNS: Column<Dependency>[] = [
  {
    title: "Breaker",
    width: "88px",
    cell: (each) => BREAKER_STATES[each.state],
  },
  {
    title: "Dependency",
    width: "minmax(0, 1fr)",
    cell: (each) => (
      <span className="truncate">
        <FlowName namespace={each.namespace} flowId={each.name} />
      </span>
    ),
  },
  {
    title: "Failures in a row",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (each) => (
      <>
        {each.failures}
        {each.failures > 0 && each.lastCode && <ErrorCode code={each.lastCode} />}
      </>
    ),
  },
  {
    title: "Calls",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (each) => <Calls {...each} />,
  },
  {
    title: "Limits",
    width: "minmax(0, 1.6fr)",
    minor: true,
    cell: (each) => (
      <span className="muted truncate" title={limitsOf(each)}>
        {limitsOf(each)}
      </span>
    ),
  },
  {
    title: "Actions",
    heading: null,
    width: "64px",
    align: "end",
    cell: (each) => <BreakerButton dependency={each} />,
  },
];

export function DependenciesPage() {
  const query = useDependencies();
  return (
    <Page title="Dependencies" actions={<Live />} fill>
      <div className="card">
        <Loaded query={query} what="dependencies">
          {(rows) =>
            rows.length ? (
              <Table
                label="Dependencies"
                columns={COLUMNS}
                rows={rows}
                keyOf={(each) => `${each.namespace}/${each.name}`}
              />
            ) : (
              <Empty icon={Unplug} title="No dependencies">
                The services that flows declare appear here, each with its circuit breaker.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}

function BreakerButton({ dependency }: { dependency: Dependency }) {
  const { namespace, name } = dependency;
  if (!useMay()("operator", namespace)) return null;
  const [change, verb, intro] = !isBlocking(dependency)
    ? (["trip", "Trip", "No task calls it until somebody resets the breaker."] as const)
    : (["reset", "Reset", "Waiting tasks are released gradually."] as const);
  return (
    // If the breaker changes under an open dialog, that closes rather than do the opposite.
    <DialogButton
      key={change}
      small
      dialog={(onClose) => (
        <ActionDialog
          title={`${verb} the breaker of ${name}?`}
          verb={verb}
          intro={intro}
          onClose={onClose}
          act={async (field) => {
            await unwrap(
              api.POST(`/api/v1/dependencies/{namespace}/{name}/${change}`, {
                params: { path: { namespace, name } },
                body: { reason: field("reason") || null },
              }),
            );
            return undefined;
          }}
        >
          <Field label="Reason (optional)">
            <input name="reason" autoComplete="off" />
          </Field>
        </ActionDialog>
      )}
    >
      {verb}
    </DialogButton>
  );
}

import { useQuery } from "@tanstack/react-query";
import { Unplug } from "lucide-react";
import { api, unwrap, type Schemas } from "../api/client";
import { useMay } from "../api/session";
import {
  ActionDialog,
  Badge,
  DialogButton,
  Empty,
  ErrorCode,
  Field,
  FlowName,
  Loaded,
  Table,
  Time,
  type Column,
} from "../ui";

type Dependency = Schemas["DependencyStatus"];

const STATES = {
  CLOSED: <Badge tone="success">Closed</Badge>,
  OPEN: <Badge tone="danger">Open</Badge>,
  TRIPPED: <Badge tone="danger">Tripped</Badge>,
  PROBING: <Badge tone="warning">Probing</Badge>,
  RECOVERING: <Badge tone="warning">Recovering</Badge>,
};

const COLUMNS: Column<Dependency>[] = [
  {
    title: "Breaker",
    width: "88px",
    cell: (each) => STATES[each.state],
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
    cell: ({ trippedBy, probeAt, heldUntil, callsUnderWay }) => {
      const next = probeAt ?? heldUntil;
      if (trippedBy) return `Stopped by ${trippedBy}`;
      return next ? (
        <span>
          The next <Time at={next} />
        </span>
      ) : (
        `${callsUnderWay} under way`
      );
    },
  },
  {
    title: "Actions",
    heading: null,
    width: "64px",
    align: "end",
    cell: (each) => <BreakerButton dependency={each} />,
  },
];

export function Dependencies() {
  const query = useQuery({
    queryKey: ["live", "dependencies"],
    queryFn: () => unwrap(api.GET("/api/v1/dependencies")),
  });
  return (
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
  );
}

function BreakerButton({ dependency }: { dependency: Dependency }) {
  const { namespace, name } = dependency;
  if (!useMay()("operator", namespace)) return null;
  const [change, verb, intro] = ["CLOSED", "RECOVERING"].includes(dependency.state)
    ? (["trip", "Trip", "No task calls it until somebody resets the breaker."] as const)
    : (["reset", "Reset", "Waiting tasks are released gradually."] as const);
  return (
    <DialogButton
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

import { useQuery } from "@tanstack/react-query";
import { Ban, CircleCheck, CircleX, Maximize2, Pencil, Plug, Plus, Power } from "lucide-react";
import { useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { useMay } from "../api/session";
import { useAction } from "../api/useAction";
import { ActionDialog, Badge, Button, Dialog, DialogButton, Field, toast, type Column } from "../ui";
import { actionsColumn, RemoveButton, Section } from "./parts";

type Connection = Schemas["Summary"];

const STATES = {
  READY: (
    <Badge tone="success">
      <CircleCheck size={12} />
      Ready
    </Badge>
  ),
  FAILING: (
    <Badge tone="danger">
      <CircleX size={12} />
      Failing
    </Badge>
  ),
  DISABLED: (
    <Badge>
      <Ban size={12} />
      Disabled
    </Badge>
  ),
};

const COLUMNS: Column<Connection>[] = [
  { title: "State", width: "88px", cell: (each) => STATES[each.state] },
  {
    title: "Name",
    width: "minmax(0, 1fr)",
    cell: (each) => <strong className="truncate">{each.name}</strong>,
  },
  { title: "Type", width: "80px", minor: true, cell: (each) => each.type },
  {
    title: "Target",
    width: "minmax(0, 1.3fr)",
    minor: true,
    cell: (each) => <code className="truncate">{each.target}</code>,
  },
  {
    title: "Last error",
    width: "minmax(0, 2.5fr)",
    minor: true,
    cell: (each) => each.lastError && <LastError connection={each} />,
  },
  { ...actionsColumn("200px", (each: Connection) => <Actions connection={each} />), phoneWidth: "136px" },
];

export function Connections() {
  const connections = useQuery({
    queryKey: ["connections"],
    queryFn: () => unwrap(api.GET("/api/v1/connections")),
  });
  const add = (
    <DialogButton
      icon={Plus}
      dialog={(onClose) => <ConnectionDialog taken={connections.data} onClose={onClose} />}
    >
      Add a connection
    </DialogButton>
  );
  return (
    <Section
      label="Connections"
      about={
        <>
          Credentials that a task uses by name, with <code>connection: NAME</code>.
        </>
      }
      action={useMay()("admin", "") && add}
      query={connections}
      columns={COLUMNS}
      keyOf={(each) => each.name}
    />
  );
}

/** The cause comes at the end of the message, which a row has no room for. */
function LastError({ connection: { name, lastError } }: { connection: Connection }) {
  return (
    <>
      <span className="truncate muted">{lastError}</span>
      <DialogButton
        small
        variant="ghost"
        icon={Maximize2}
        aria-label={`Read the last error of ${name}`}
        dialog={(onClose) => (
          <Dialog title={`The last error of ${name}`} onClose={onClose}>
            <p className="prose">{lastError}</p>
          </Dialog>
        )}
      />
    </>
  );
}

function Actions({ connection }: { connection: Connection }) {
  const { name, state } = connection;
  const may = useMay();
  const params = { path: { name } };
  const isDisabled = state === "DISABLED";
  const reconnect = useAction(async () => {
    const { lastError } = await unwrap(api.POST("/api/v1/connections/{name}/reconnect", { params }));
    toast(lastError ?? `${name} is ready.`, lastError ? "danger" : "success");
  });
  const toggle = useAction(() =>
    unwrap(api.PUT("/api/v1/connections/{name}/enabled", { params, body: { enabled: isDisabled } })),
  );
  return (
    <>
      {may(isDisabled ? "admin" : "operator", "") && (
        <Button
          small
          icon={Plug}
          aria-label={`Reconnect ${name}`}
          busy={reconnect.isPending}
          onClick={() => reconnect.mutate()}
        >
          Reconnect
        </Button>
      )}
      {may("admin", "") && (
        <>
          <Button
            small
            variant="ghost"
            icon={Power}
            aria-label={`${isDisabled ? "Enable" : "Disable"} ${name}`}
            onClick={() => toggle.mutate()}
          />
          <DialogButton
            small
            variant="ghost"
            icon={Pencil}
            aria-label={`Replace ${name}`}
            dialog={(onClose) => <ConnectionDialog replaced={connection} onClose={onClose} />}
          />
          <RemoveButton
            verb="Delete"
            name={name}
            consequence="Tasks that use it will fail with CONNECTION_UNAVAILABLE."
            remove={() => unwrap(api.DELETE("/api/v1/connections/{name}", { params }))}
          />
        </>
      )}
    </>
  );
}

interface Key {
  type?: string;
  enum?: string[];
  default?: unknown;
}

interface Kind {
  description?: string;
  properties: Record<string, Key>;
  required: string[];
}

const SECRET_KEYS = new Set(["password", "token", "key", "clientSecret"]);

/** "tokenUrl" reads "Token URL". */
const inWords = (key: string) =>
  key
    .replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replace("url", "URL")
    .replace(/^./, (letter) => letter.toUpperCase());

function ConnectionDialog({
  replaced,
  taken,
  onClose,
}: {
  replaced?: Connection;
  taken?: Connection[];
  onClose(): void;
}) {
  const kinds = useQuery({
    queryKey: ["connection types"],
    queryFn: () => unwrap(api.GET("/api/v1/connection-types")),
  }).data;
  const [type, setType] = useState(replaced?.type ?? "bearer");
  const kind = kinds?.[type] as Kind | undefined;
  const keys = Object.entries(kind?.properties ?? {}).filter(([key]) => key !== "type");
  return (
    <ActionDialog
      title={replaced ? `Replace ${replaced.name}` : "Add a connection"}
      verb="Save"
      intro={replaced && "Saved values cannot be read back, so give all of them again."}
      onClose={onClose}
      act={async (field) => {
        const name = replaced?.name ?? field("connection");
        if (taken?.some((each) => each.name === name))
          throw new Error(`There is already a connection ${name}.`);
        const given = keys.map(([key]) => [key, field(key)]).filter(([, value]) => value);
        await unwrap(
          api.PUT("/api/v1/connections/{name}", {
            params: { path: { name } },
            body: { type, ...Object.fromEntries(given) },
          }),
        );
        return `Saved ${name}.`;
      }}
    >
      {!replaced && (
        <Field label="Name">
          <input name="connection" required autoComplete="off" />
        </Field>
      )}
      <Field label="Type" hint={kind?.description}>
        <select value={type} onChange={({ target }) => setType(target.value)}>
          {Object.keys(kinds ?? {}).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </Field>
      {keys.map(([key, schema]) => {
        const required = kind?.required.includes(key);
        const choices = schema.type === "boolean" ? ["true", "false"] : schema.enum;
        return (
          <Field key={type + key} label={inWords(key) + (required || choices ? "" : " (optional)")}>
            {choices ? (
              <select name={key} defaultValue={String(schema.default)}>
                {choices.map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
            ) : (
              <input
                name={key}
                required={required}
                {...(SECRET_KEYS.has(key)
                  ? { type: "password", autoComplete: "new-password" }
                  : { autoComplete: "off" })}
              />
            )}
          </Field>
        );
      })}
    </ActionDialog>
  );
}

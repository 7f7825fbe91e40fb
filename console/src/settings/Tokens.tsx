import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { describeGrant, ROLES, type Role } from "../api/roles";
import { useMay } from "../api/session";
import { DAY } from "../lib/format";
import { ActionDialog, DialogButton, Field, Time, type Column } from "../ui";
import { actionsColumn, RemoveButton, Section, ShownOnce } from "./parts";

type Token = Schemas["TokenInfo"];

const COLUMNS: Column<Token>[] = [
  {
    title: "Name",
    width: "minmax(0, 1fr)",
    cell: (token) => <strong className="truncate">{token.name}</strong>,
  },
  {
    title: "Acts as",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (token) => token.user ?? <span className="muted">a service</span>,
  },
  {
    title: "Role",
    width: "minmax(0, 1fr)",
    cell: (token) => <span className="truncate">{describeGrant(token)}</span>,
  },
  { title: "Created", width: "100px", minor: true, cell: (token) => <Time at={token.createdAt} /> },
  {
    title: "Expires",
    width: "100px",
    minor: true,
    cell: (token) => (token.expiresAt ? <Time at={token.expiresAt} /> : "never"),
  },
  actionsColumn("32px", ({ id, name }) => (
    <RemoveButton
      verb="Revoke"
      name={name}
      consequence="Whatever uses it is refused from now on."
      remove={() => unwrap(api.DELETE("/api/v1/tokens/{id}", { params: { path: { id } } }))}
    />
  )),
];

export function Tokens() {
  const tokens = useQuery({ queryKey: ["tokens"], queryFn: () => unwrap(api.GET("/api/v1/tokens")) });
  const [secret, setSecret] = useState<string>();
  return (
    <>
      <Section
        label="Tokens"
        about="For the API and the command line. A user's token can never do more than the user can."
        action={
          <DialogButton
            icon={Plus}
            dialog={(onClose) => <TokenDialog onCreated={setSecret} onClose={onClose} />}
          >
            Create a token
          </DialogButton>
        }
        query={tokens}
        columns={COLUMNS}
        keyOf={(token) => token.id}
      />
      {secret && (
        <ShownOnce title="Your new token" what="token" text={secret} onClose={() => setSecret(undefined)}>
          Copy it now; it is not shown again. Send it as <code>Authorization: Bearer TOKEN</code>.
        </ShownOnce>
      )}
    </>
  );
}

function TokenDialog({ onCreated, onClose }: { onCreated(secret: string): void; onClose(): void }) {
  const may = useMay();
  return (
    <ActionDialog
      title="Create a token"
      verb="Create"
      onClose={onClose}
      act={async (field) => {
        const body = {
          name: field("name"),
          role: field("role") as Role,
          namespace: field("namespace"),
          service: !!field("service"),
          expiresIn: (Number(field("days")) * DAY) / 1000 || null,
        };
        onCreated((await unwrap(api.POST("/api/v1/tokens", { body }))).token);
        return undefined;
      }}
    >
      <Field label="Name" hint="What will use it.">
        <input name="name" required autoComplete="off" />
      </Field>
      <Field label="Role">
        <select name="role">
          {ROLES.filter((role) => may(role)).map((role) => (
            <option key={role}>{role}</option>
          ))}
        </select>
      </Field>
      <Field label="Namespace">
        <input name="namespace" placeholder="all namespaces" autoComplete="off" />
      </Field>
      <Field label="Expires">
        <select name="days" defaultValue={90}>
          {[7, 30, 90, 365].map((days) => (
            <option key={days} value={days}>
              in {days} days
            </option>
          ))}
          <option value="">never</option>
        </select>
      </Field>
      {may("admin", "") && (
        <label className="check">
          <input type="checkbox" name="service" />
          For a service: it belongs to no user
        </label>
      )}
    </ActionDialog>
  );
}

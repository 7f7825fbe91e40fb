import { useQuery } from "@tanstack/react-query";
import { Pencil, Plus } from "lucide-react";
import { api, unwrap } from "../api/client";
import { useMay } from "../api/session";
import { ActionDialog, DialogButton, Field, type Column } from "../ui";
import { actionsColumn, RemoveButton, Section } from "./parts";

const COLUMNS: Column<string>[] = [
  { title: "Name", width: "minmax(0, 1fr)", cell: (name) => <strong className="truncate">{name}</strong> },
  {
    title: "In a flow",
    width: "minmax(0, 2fr)",
    minor: true,
    cell: (name) => <code className="truncate muted">{`{{ secret('${name}') }}`}</code>,
  },
];

const ACTIONS = actionsColumn("64px", (name: string) => (
  <>
    <DialogButton
      small
      variant="ghost"
      icon={Pencil}
      aria-label={`Replace ${name}`}
      dialog={(onClose) => <SecretDialog replaced={name} onClose={onClose} />}
    />
    <RemoveButton
      verb="Delete"
      name={name}
      consequence="Tasks that read it will fail."
      remove={() => unwrap(api.DELETE("/api/v1/secrets/{name}", { params: { path: { name } } }))}
    />
  </>
));

export function Secrets() {
  const secrets = useQuery({ queryKey: ["secrets"], queryFn: () => unwrap(api.GET("/api/v1/secrets")) });
  const isAdmin = useMay()("admin", "");
  return (
    <Section
      label="Secrets"
      about={
        <>
          Values that a flow reads with <code>{"{{ secret('NAME') }}"}</code>. They are stored encrypted, and
          never shown again: not here, and not in logs or outputs.
        </>
      }
      action={
        isAdmin && (
          <DialogButton
            icon={Plus}
            dialog={(onClose) => <SecretDialog taken={secrets.data} onClose={onClose} />}
          >
            Add a secret
          </DialogButton>
        )
      }
      query={secrets}
      columns={isAdmin ? [...COLUMNS, ACTIONS] : COLUMNS}
      keyOf={(name) => name}
    />
  );
}

function SecretDialog({
  replaced,
  taken,
  onClose,
}: {
  replaced?: string;
  taken?: string[];
  onClose(): void;
}) {
  return (
    <ActionDialog
      title={replaced ? `Replace ${replaced}` : "Add a secret"}
      verb="Save"
      onClose={onClose}
      act={async (field) => {
        const name = replaced ?? field("name");
        if (taken?.includes(name)) throw new Error(`There is already a secret ${name}.`);
        await unwrap(
          api.PUT("/api/v1/secrets/{name}", { params: { path: { name } }, body: { value: field("value") } }),
        );
        return `Saved ${name}.`;
      }}
    >
      {!replaced && (
        <Field label="Name">
          <input name="name" required autoComplete="off" />
        </Field>
      )}
      {/* A password input would drop the line breaks of a private key. */}
      <Field label="Value">
        <textarea name="value" className="mono" rows={3} required autoComplete="off" spellCheck={false} />
      </Field>
    </ActionDialog>
  );
}

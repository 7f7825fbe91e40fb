import { useQuery } from "@tanstack/react-query";
import { Link2, Pencil, Plus, X } from "lucide-react";
import { useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { describeGrant, ROLES, type Grant, type Role } from "../api/roles";
import { useMe } from "../api/session";
import { useAction } from "../api/useAction";
import { ActionDialog, Badge, Button, DialogButton, Field, type Column } from "../ui";
import { actionsColumn, RemoveButton, Section, ShownOnce } from "./parts";

type User = Schemas["UserInfo"];
type Invitation = Schemas["Invitation"];

const COLUMNS: Column<User>[] = [
  {
    title: "Name",
    width: "minmax(0, 1fr)",
    cell: (user) => (
      <>
        <strong className="truncate">{user.name}</strong>
        {user.disabled ? <Badge>Disabled</Badge> : !user.hasPassword && <Badge>No password</Badge>}
      </>
    ),
  },
  {
    title: "E-mail",
    width: "minmax(0, 1fr)",
    minor: true,
    cell: (user) => <span className="truncate">{user.email}</span>,
  },
  {
    title: "Roles",
    width: "minmax(0, 1fr)",
    cell: (user) => <span className="truncate">{user.grants.map(describeGrant).join(", ") || "none"}</span>,
  },
];

export function Users() {
  const me = useMe();
  const users = useQuery({ queryKey: ["users"], queryFn: () => unwrap(api.GET("/api/v1/users")) });
  const [invitation, setInvitation] = useState<Invitation>();
  const invite = useAction(async (name: string) =>
    setInvitation(await unwrap(api.POST("/api/v1/users/{name}/link", { params: { path: { name } } }))),
  );
  const actions = actionsColumn("96px", (user: User) => (
    <>
      {user.name !== me.name && (
        <RemoveButton
          verb="Remove"
          name={user.name}
          consequence="Their sessions and tokens end too."
          remove={() => unwrap(api.DELETE("/api/v1/users/{name}", { params: { path: { name: user.name } } }))}
        />
      )}
      <Button
        small
        variant="ghost"
        icon={Link2}
        aria-label={`Make a sign-in link for ${user.name}`}
        onClick={() => invite.mutate(user.name)}
      />
      <DialogButton
        small
        variant="ghost"
        icon={Pencil}
        aria-label={`Edit ${user.name}`}
        dialog={(onClose) => <UserDialog user={user} onClose={onClose} />}
      />
    </>
  ));
  return (
    <>
      <Section
        label="Users"
        about="A viewer reads, an operator also runs and repairs, an editor also changes flows, and an admin also manages access."
        action={
          <DialogButton
            icon={Plus}
            dialog={(onClose) => <UserDialog onInvited={setInvitation} onClose={onClose} />}
          >
            Add a user
          </DialogButton>
        }
        query={users}
        columns={[...COLUMNS, actions]}
        keyOf={(user) => user.name}
      />
      {invitation && (
        <ShownOnce
          title={`Sign-in link for ${invitation.user.name}`}
          what="link"
          text={invitation.link}
          onClose={() => setInvitation(undefined)}
        >
          Pass it on. It works once, within a day, and lets them choose a password.
        </ShownOnce>
      )}
    </>
  );
}

function UserDialog({
  user,
  onInvited,
  onClose,
}: {
  user?: User;
  onInvited?(invitation: Invitation): void;
  onClose(): void;
}) {
  const [grants, setGrants] = useState<Grant[]>(user?.grants ?? [{ role: "viewer" }]);
  return (
    <ActionDialog
      title={user ? `Edit ${user.name}` : "Add a user"}
      verb={user ? "Save" : "Add"}
      onClose={onClose}
      act={async (field) => {
        if (!user) {
          const invitation = await unwrap(
            api.POST("/api/v1/users", {
              body: { name: field("name"), email: field("email") || null, grants },
            }),
          );
          return void onInvited?.(invitation);
        }
        const [email, disabled] = [field("email"), !!field("disabled")];
        // The audit log gets a line for each key that is sent.
        const body = {
          email: email === (user.email ?? "") ? undefined : email,
          grants: grants === user.grants ? undefined : grants,
          disabled: disabled === user.disabled ? undefined : disabled,
        };
        await unwrap(api.PATCH("/api/v1/users/{name}", { params: { path: { name: user.name } }, body }));
        return `Saved ${user.name}.`;
      }}
    >
      {!user && (
        <Field label="Name">
          <input name="name" required autoComplete="off" />
        </Field>
      )}
      <Field label="E-mail (optional)">
        <input name="email" type="email" autoComplete="off" defaultValue={user?.email ?? ""} />
      </Field>
      <div className="field" role="group" aria-label="Roles">
        <span>Roles</span>
        {grants.map((grant, index) => (
          <div key={index} className="row">
            <select
              aria-label="Role"
              value={grant.role}
              onChange={({ target }) =>
                setGrants(grants.with(index, { ...grant, role: target.value as Role }))
              }
            >
              {ROLES.map((role) => (
                <option key={role}>{role}</option>
              ))}
            </select>
            in
            <input
              className="grow"
              aria-label="Namespace"
              placeholder="all namespaces"
              value={grant.namespace ?? ""}
              onChange={({ target }) => setGrants(grants.with(index, { ...grant, namespace: target.value }))}
            />
            <Button
              variant="ghost"
              icon={X}
              aria-label="Remove the role"
              onClick={() => setGrants(grants.toSpliced(index, 1))}
            />
          </div>
        ))}
        <div>
          <Button
            small
            variant="ghost"
            icon={Plus}
            onClick={() => setGrants([...grants, { role: "viewer" }])}
          >
            Add a role
          </Button>
        </div>
      </div>
      {user && (
        <label className="check">
          <input type="checkbox" name="disabled" defaultChecked={user.disabled} />
          Disabled: cannot sign in or use tokens
        </label>
      )}
    </ActionDialog>
  );
}

import { KeyRound } from "lucide-react";
import { api, unwrap } from "../api/client";
import { describeGrant } from "../api/roles";
import { useMe } from "../api/session";
import { ActionDialog, DialogButton, Facts, Field } from "../ui";

export function Account() {
  const me = useMe();
  const title = me.shouldSetPassword ? "Set a password" : "Change your password";
  return (
    <div className="tab-scroll stack">
      <Facts
        items={{
          Name: me.name,
          "E-mail": me.email,
          Roles: me.grants.map(describeGrant).join(", ") || "none",
        }}
      />
      <div>
        <DialogButton
          icon={KeyRound}
          dialog={(onClose) => (
            <ActionDialog
              title={title}
              verb="Save"
              intro="This signs you out everywhere else."
              act={setPassword}
              onClose={onClose}
            >
              <input hidden readOnly autoComplete="username" value={me.name} />
              {!me.shouldSetPassword && (
                <Field label="Current password">
                  <input name="current" type="password" required autoComplete="current-password" />
                </Field>
              )}
              <Field label="New password" hint="At least 10 characters.">
                <input name="password" type="password" required autoComplete="new-password" />
              </Field>
            </ActionDialog>
          )}
        >
          {title}
        </DialogButton>
      </div>
    </div>
  );
}

async function setPassword(field: (name: string) => string) {
  await unwrap(
    api.PUT("/api/v1/me/password", {
      body: { current: field("current") || null, password: field("password") },
    }),
  );
  return "Your password is set.";
}

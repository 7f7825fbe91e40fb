import { Field, Notice } from "../../ui";

export const KILL_EXPLAINED =
  "Running work and child executions are stopped, and then the finally tasks run. A killed execution can be restarted.";

/** A task, or one item of it in a loop. */
export interface Target {
  taskId?: string | null;
  values?: string[];
  indexes?: number[];
}

export const targetBody = ({ taskId, indexes }: Target) => ({ task: taskId ?? "", indexes });

export function ReasonField({ label = "Reason" }: { label?: string }) {
  return (
    <Field label={label} hint="Optional. It is kept with your name in the execution's history.">
      <input name="reason" autoComplete="off" maxLength={10_000} />
    </Field>
  );
}

export function UnsureNotice({ name }: { name: string }) {
  return (
    <Notice tone="warning">
      The last call of <strong>{name}</strong> got no answer, and may have taken effect. Check before you send
      it again.
    </Notice>
  );
}

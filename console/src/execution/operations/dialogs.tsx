import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../../api/client";
import { taskName } from "../../lib/format";
import { ActionDialog, Field } from "../../ui";
import { parseLoosely } from "../../ui/valueSchema";
import { at } from "../queries";
import { KILL_EXPLAINED, ReasonField, targetBody, UnsureNotice, type Target } from "./parts";

interface Props {
  target: Target & { executionId: string; schema?: object | null; signal?: string | null };
  onClose(): void;
}

export function SkipDialog({ target, onClose }: Props) {
  const consequence = target.schema
    ? "Later tasks get the output that you give here."
    : "It will have no outputs.";
  return (
    <ActionDialog
      title={`Skip ${taskName(target)}`}
      verb="Skip and continue"
      intro={`The execution carries on after this task, and repeats nothing that succeeded. ${consequence}`}
      schema={target.schema}
      onClose={onClose}
      act={async (field, output) => {
        const body = { ...targetBody(target), output, reason: field("reason") || null };
        await unwrap(api.POST("/api/v1/executions/{id}/skip", { ...at(target.executionId), body }));
        return `Skipped ${taskName(target)}.`;
      }}
    >
      <ReasonField />
    </ActionDialog>
  );
}

export function ResumeDialog({ target, message, onClose }: Props & { message?: string | null }) {
  const id = target.executionId;
  // Unlike the step's own schema, this one tells files and secrets from text.
  const forms = useQuery({
    queryKey: ["forms", id],
    queryFn: () => unwrap(api.GET("/api/v1/executions/{id}/forms", at(id))),
    gcTime: 0,
  });
  return (
    <ActionDialog
      title={`${target.schema ? "Fill in" : "Resume"} ${taskName(target)}`}
      verb="Resume"
      intro={message ?? "The execution carries on from this task."}
      schema={forms.isPending ? null : (forms.data?.[target.taskId ?? ""] ?? target.schema)}
      disabled={forms.isPending}
      onClose={onClose}
      act={async (field, given, uploads) => {
        const inputs: Record<string, unknown> = { ...(given as object) };
        for (const [name, file] of uploads) {
          const request = {
            params: { path: { id }, query: { name: file.name } },
            body: "",
            bodySerializer: () => file,
          };
          const headers = { "Content-Type": "application/octet-stream" };
          inputs[name] = (
            await unwrap(api.POST("/api/v1/executions/{id}/files", { ...request, headers }))
          ).uri;
        }
        const body = { ...targetBody(target), inputs, reason: field("reason") || null };
        await unwrap(api.POST("/api/v1/executions/{id}/resume", { ...at(id), body }));
        return `Resumed ${taskName(target)}.`;
      }}
    >
      <ReasonField />
    </ActionDialog>
  );
}

export function AnswerDialog({
  target,
  answer,
  message,
  onClose,
}: Props & { answer: "approve" | "reject"; message?: string | null }) {
  const [verb, done] = answer === "approve" ? ["Approve", "Approved"] : ["Reject", "Rejected"];
  return (
    <ActionDialog
      title={`${verb} ${taskName(target)}?`}
      verb={verb}
      danger={answer === "reject"}
      intro={message && <p className="prose">{message}</p>}
      onClose={onClose}
      act={async (field) => {
        const body = { ...targetBody(target), reason: field("reason") || null };
        await unwrap(api.POST(`/api/v1/executions/{id}/${answer}`, { ...at(target.executionId), body }));
        return `${done} ${taskName(target)}.`;
      }}
    >
      <ReasonField label="Comment" />
    </ActionDialog>
  );
}

/** For a failure that is held for an operator. */
export function ReleaseDialog({
  target,
  how,
  mayHaveHappened,
  onClose,
}: Props & { how: "retry" | "fail"; mayHaveHappened?: boolean }) {
  const isRetry = how === "retry";
  return (
    <ActionDialog
      title={isRetry ? `Retry ${taskName(target)}?` : `Let ${taskName(target)} fail?`}
      verb={isRetry ? "Retry" : "Let it fail"}
      danger={!isRetry}
      intro={
        isRetry
          ? "The task runs again now."
          : "The failure goes on its way: any undo, errors and finally tasks run."
      }
      onClose={onClose}
      act={async (field) => {
        const body = { ...targetBody(target), reason: field("reason") || null };
        await unwrap(api.POST(`/api/v1/executions/{id}/${how}`, { ...at(target.executionId), body }));
        return isRetry ? `Retrying ${taskName(target)}.` : `Let ${taskName(target)} fail.`;
      }}
    >
      {isRetry && mayHaveHappened && <UnsureNotice name={taskName(target)} />}
      <ReasonField />
    </ActionDialog>
  );
}

export function SignalDialog({ target, onClose }: Props) {
  const name = target.signal ?? "";
  return (
    <ActionDialog
      title={`Send the signal ${name}`}
      verb="Send"
      onClose={onClose}
      act={async (field) => {
        const body = { name, data: parseLoosely(field("data")), reason: field("reason") || null };
        await unwrap(api.POST("/api/v1/executions/{id}/signal", { ...at(target.executionId), body }));
        return `Sent ${name}.`;
      }}
    >
      <Field label="Data" hint="Text or JSON. It becomes the task's output data.">
        <textarea name="data" className="mono" rows={3} spellCheck={false} />
      </Field>
      <ReasonField />
    </ActionDialog>
  );
}

export function KillDialog({ id, again, onClose }: { id: string; again: boolean; onClose(): void }) {
  return (
    <ActionDialog
      title={again ? "Stop the finally tasks too?" : "Kill this execution?"}
      verb="Kill"
      danger
      intro={again ? "It is already being killed. A second kill cuts its clean-up short." : KILL_EXPLAINED}
      onClose={onClose}
      act={async (field) => {
        await unwrap(
          api.POST("/api/v1/executions/{id}/kill", { ...at(id), body: { reason: field("reason") || null } }),
        );
        return "The execution is being killed.";
      }}
    >
      <ReasonField />
    </ActionDialog>
  );
}

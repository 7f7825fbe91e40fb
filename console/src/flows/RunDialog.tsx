import { useQuery } from "@tanstack/react-query";
import { useNavigate } from "react-router";
import { api, unwrap } from "../api/client";
import type { Upload } from "../lib/forms";
import { executionPath } from "../lib/links";
import { ActionDialog, Dialog, hasContent, Loaded } from "../ui";

interface Props {
  namespace: string;
  flowId: string;
  onClose(): void;
}

function asForm(inputs: object, uploads: Upload[]): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(inputs)) {
    if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  uploads.forEach(([name, file]) => form.set(name, file));
  return form;
}

/** Asks for the newest revision's inputs, starts it, and goes to the execution. */
export function RunDialog({ namespace, flowId, onClose }: Props) {
  const navigate = useNavigate();
  const path = { namespace, flow: flowId };
  const flow = useQuery({
    queryKey: ["run form", namespace, flowId],
    queryFn: () => unwrap(api.GET("/api/v1/flows/{namespace}/{flow}", { params: { path } })),
    gcTime: 0,
  });
  const title = `Run ${flowId}`;
  if (!flow.data) {
    return (
      <Dialog title={title} onClose={onClose}>
        <Loaded query={flow} what="the flow">
          {() => null}
        </Loaded>
      </Dialog>
    );
  }
  const { description, inputsSchema, revision } = flow.data;
  const hasInputs = hasContent(inputsSchema.properties);
  return (
    <ActionDialog
      title={title}
      verb="Run"
      intro={description ?? `Starts revision ${revision}${hasInputs ? "." : ", which takes no inputs."}`}
      schema={hasInputs ? inputsSchema : null}
      onClose={onClose}
      act={async (_, inputs = {}, uploads) => {
        const body = inputs as Record<string, unknown>;
        const encoding = uploads.length ? { bodySerializer: () => asForm(body, uploads) } : {};
        const started = await unwrap(
          api.POST("/api/v1/executions/{namespace}/{flow}", { params: { path }, body, ...encoding }),
        );
        await navigate(executionPath(started.id));
        return undefined;
      }}
    />
  );
}

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { ReasonField } from "../execution/operations/parts";
import { useOverview } from "../execution/queries";
import { plural } from "../lib/format";
import { ActionDialog, Dialog, Facts, Field, Loaded, messageOf, Notice } from "../ui";

export interface Remedy {
  incident: Schemas["Incident"];
  action: "restart" | "skip";
}

const distinct = (lists: (string[] | undefined)[]) =>
  [...new Set(lists.flatMap((list) => list ?? []))].join(", ");

export function MendDialog({ incident, action, onClose }: Remedy & { onClose(): void }) {
  const params = { path: { incident: incident.id } };
  const [includeUnknown, setIncludeUnknown] = useState(false);
  const example = useOverview(incident.exampleId);
  const isSkip = action === "skip";
  const skip = example.data?.nextSteps.find(
    (step) => step.action === "skip" && step.taskId === incident.taskId,
  );
  // A skip cannot be previewed before its output is typed, so it is shown the executions that a restart would get.
  const preview = useQuery({
    queryKey: ["remedy", incident.id],
    queryFn: () => unwrap(api.POST("/api/v1/incidents/{incident}/preview", { params, body: {} })),
    gcTime: 0,
    staleTime: Infinity,
  });
  const verb = isSkip ? "Skip" : "Restart";
  const title = `${verb} ${incident.taskId ?? incident.flowId} in ${plural(incident.count, "execution")}`;
  if (!preview.data || !example.data || (isSkip && !skip)) {
    return (
      <Dialog title={title} onClose={onClose}>
        <Loaded query={preview.data ? example : preview} what="the preview">
          {() => (
            <Notice>
              This task is not skippable. Its flow must allow it, with <code>skippable</code>.
            </Notice>
          )}
        </Loaded>
      </Dialog>
    );
  }

  const { ready, unknown, refused } = preview.data;
  const chosen = includeUnknown ? [...ready, ...unknown] : ready;
  return (
    <ActionDialog
      title={title}
      verb={`${verb} ${chosen.length.toLocaleString()}`}
      intro={`${incident.code}: ${incident.example}`}
      schema={isSkip ? skip?.schema : null}
      disabled={!chosen.length}
      onClose={onClose}
      act={async (field, output) => {
        const only = chosen.map((each) => each.executionId);
        const body = {
          action,
          output,
          only,
          includeUnknown,
          rate: Number(field("rate")),
          reason: field("reason") || null,
        };
        await unwrap(api.POST("/api/v1/incidents/{incident}/mend", { params, body }));
        return undefined;
      }}
    >
      <Facts
        items={{
          Ready: plural(ready.length, "execution"),
          "Runs again": !isSkip && distinct(chosen.map((each) => each.again)),
          Refused: refused.length > 0 && `${refused.length}: ${messageOf(refused[0]?.refusal)}`,
        }}
      />
      {unknown.length > 0 && (
        <Notice tone="warning">
          <p>
            In {plural(unknown.length, "execution")}, {distinct(unknown.map((each) => each.unknown))} got no
            answer, and may have taken effect.
          </p>
          <label className="check">
            <input
              type="checkbox"
              checked={includeUnknown}
              onChange={({ target }) => setIncludeUnknown(target.checked)}
            />
            {verb} those too
          </label>
        </Notice>
      )}
      <Field label="Executions a second">
        <input name="rate" type="number" min={0.01} step="any" defaultValue={5} required />
      </Field>
      <ReasonField />
    </ActionDialog>
  );
}

import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { ReasonField } from "../execution/operations/parts";
import { useOverview } from "../execution/queries";
import { plural } from "../lib/format";
import { ActionDialog, Dialog, ExecutionLink, Facts, Field, Loaded, messageOf, Notice } from "../ui";

export interface Remedy {
  incident: Schemas["Incident"];
  action: "restart" | "skip";
}

const distinct = (lists: (string[] | undefined)[]) =>
  [...new Set(lists.flatMap((list) => list ?? []))].join(", ");

const MOST_LINKED = 8;

const verbOf = (action: Remedy["action"]) => (action === "skip" ? "Skip" : "Restart");

const titleOf = ({ incident, action }: Remedy) =>
  `${verbOf(action)} ${incident.taskId ?? incident.flowId} in ${plural(incident.count, "execution")}`;

type Props = Remedy & { onClose(): void };

export const MendDialog = (props: Props) =>
  props.action === "skip" ? <Skip {...props} /> : <Preview {...props} />;

/** What a skip would do depends on its output, so that is asked for first. */
function Skip(props: Props) {
  const { incident, onClose } = props;
  const example = useOverview(incident.exampleId);
  const [given, give] = useState<{ output: unknown }>();
  const schema = example.data?.nextSteps.find(
    (step) => step.action === "skip" && step.taskId === incident.taskId,
  )?.schema;
  if (!example.data) return <Pending {...props} query={example} />;
  if (given || !schema) return <Preview {...props} {...given} />;
  return (
    <ActionDialog
      isFirstStep
      title={titleOf(props)}
      verb="Preview"
      intro="In each of them, later tasks get the output that you give here."
      schema={schema}
      onClose={onClose}
      act={async (_, output) => void give({ output })}
    />
  );
}

function Pending({ query, ...props }: Props & { query: UseQueryResult }) {
  return (
    <Dialog title={titleOf(props)} onClose={props.onClose}>
      <Loaded query={query} what="the preview">
        {() => null}
      </Loaded>
    </Dialog>
  );
}

function Preview({ output, ...props }: Props & { output?: unknown }) {
  const { incident, action, onClose } = props;
  const params = { path: { incident: incident.id } };
  const [includeUnknown, setIncludeUnknown] = useState(false);
  const preview = useQuery({
    queryKey: ["remedy", incident.id, action, output],
    queryFn: () =>
      unwrap(api.POST("/api/v1/incidents/{incident}/preview", { params, body: { action, output } })),
    gcTime: 0,
    staleTime: Infinity,
  });
  if (!preview.data) return <Pending {...props} query={preview} />;

  const verb = verbOf(action);
  const { ready, unknown, refused } = preview.data;
  const chosen = includeUnknown ? [...ready, ...unknown] : ready;
  return (
    <ActionDialog
      title={titleOf(props)}
      verb={`${verb} ${chosen.length.toLocaleString()}`}
      intro={`${incident.code}: ${incident.example}`}
      disabled={!chosen.length}
      onClose={onClose}
      act={async (field) => {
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
          "Runs again": distinct(chosen.map((each) => each.again)),
          Refused: refused.length > 0 && `${refused.length}: ${messageOf(refused[0]?.refusal)}`,
        }}
      />
      {unknown.length > 0 && (
        <Notice tone="warning">
          <p>
            In {plural(unknown.length, "execution")}, {distinct(unknown.map((each) => each.unknown))} got no
            answer, and may have taken effect.
          </p>
          <p className="row wrap unsure">
            {unknown.slice(0, MOST_LINKED).map(({ executionId }) => (
              <ExecutionLink key={executionId} id={executionId} />
            ))}
            {unknown.length > MOST_LINKED && `and ${unknown.length - MOST_LINKED} more`}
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

/** Runs one task of the text as it is now, saved or not. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, unwrap } from "../../api/client";
import { executionPath } from "../../lib/links";
import { Button, Field, hasContent, Json, messageOf, Notice, StateBadge } from "../../ui";
import { useEditor } from "../context";
import { asData, asText, type Data } from "../model/data";
import type { Task } from "../model/outline";
import { DataField, Section } from "./inputs";
import { ErrorSummary } from "./MapperTrial";

const POLL_MS = 400;

/** An empty stand-in for each other task whose outputs this one reads. */
function standIns(task: Task): Data | undefined {
  const ids = Array.from(
    JSON.stringify(task.data).matchAll(/\b(?:outputs|steps)(?:\.(\w+)|\['([^']+)'\])/g),
    (match) => match[1] ?? match[2],
  );
  return ids.length ? Object.fromEntries(ids.map((id) => [id, {}])) : undefined;
}

export function TaskTrial({ task }: { task: Task }) {
  const { draft, files, validation } = useEditor();
  const [inputs, setInputs] = useState<Record<string, string | undefined>>({});
  const [typedOutputs, setOutputs] = useState<unknown>();
  const outputs = typedOutputs ?? standIns(task);
  const start = useMutation({
    mutationFn() {
      const body = { source: draft.text, files, task: task.id, inputs, outputs: asData(outputs) };
      return unwrap(api.POST("/api/v1/trials/task", { body }));
    },
  });
  const run = (
    <Button small variant="primary" icon={Play} busy={start.isPending} onClick={() => start.mutate()}>
      Run this node
    </Button>
  );
  return (
    <Section title="Run it alone" action={run}>
      <p className="muted">Once, for real, with your unsaved changes, and without retries or error links.</p>
      {Object.entries(validation?.inputs ?? {}).map(([id, input]) => (
        <Field key={id} label={`Input ${input.title ?? id}`}>
          <input
            className="trial"
            type={asData(input)["x-type"] === "SECRET" ? "password" : "text"}
            placeholder={asText(input.default)}
            value={inputs[id] ?? ""}
            onChange={({ target }) => setInputs({ ...inputs, [id]: target.value || undefined })}
          />
        </Field>
      ))}
      {outputs !== undefined && (
        <div className="trial">
          <DataField
            label="Outputs of other tasks"
            hint="By task id. They stand in for the tasks that do not run."
            value={outputs}
            onCommit={setOutputs}
          />
        </div>
      )}
      {start.error && <Notice tone="danger">{messageOf(start.error)}</Notice>}
      {start.data && <Outcome id={start.data.id} taskId={task.id} />}
    </Section>
  );
}

function Outcome({ id, taskId }: { id: string; taskId: string }) {
  const { data, error } = useQuery({
    queryKey: ["editor", "trial", id],
    queryFn: () => unwrap(api.GET("/api/v1/executions/{id}", { params: { path: { id } } })),
    refetchInterval: ({ state }) => (state.data?.endedAt ? false : POLL_MS),
  });
  if (!data) return error && <Notice tone="danger">{messageOf(error)}</Notice>;
  const run = data.taskRuns.find((each) => each.taskId === taskId);
  const failure = run?.error ?? data.error;
  return (
    <div className="inset stack" role="status" aria-label="Result">
      <div className="row">
        <StateBadge state={run?.state ?? data.state} />
        <span className="grow" />
        <Link to={executionPath(id)} target="_blank">
          Open the execution
        </Link>
      </div>
      {failure && <ErrorSummary error={failure} />}
      {hasContent(run?.outputs) && <Json label="Outputs" value={run?.outputs} />}
      {data.logs.length > 0 && (
        <Json label="Log" value={data.logs.map((line) => `${line.level} ${line.message}`).join("\n")} />
      )}
    </div>
  );
}

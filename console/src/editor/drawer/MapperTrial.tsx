/** Tries an error mapper on an error that the task once had, or on one that is typed in. */

import { useMutation, useQuery } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { useState } from "react";
import { api, type Schemas, unwrap } from "../../api/client";
import { relative } from "../../lib/format";
import { Button, ErrorCode, Field, hasContent, Json, messageOf, Notice } from "../../ui";
import { useEditor } from "../context";
import { asData, asText } from "../model/data";
import type { Task } from "../model/outline";
import { DataField } from "./inputs";

const EXAMPLE = {
  code: "HTTP_503",
  message: "Service Unavailable",
  payload: { response: { status: 503, body: {} } },
};
const MOST_OFFERED = 20;

function useRecordedErrors(task: Task) {
  const { flow } = useEditor().outline;
  const query = { namespace: asText(flow.data.namespace) || "default", flowId: flow.id, taskId: task.id };
  const { data } = useQuery({
    queryKey: ["editor", "attempts", query],
    queryFn: () => unwrap(api.GET("/api/v1/attempts", { params: { query } })),
  });
  return (data?.items ?? []).filter(({ attempt }) => attempt.error).slice(0, MOST_OFFERED);
}

export function ErrorSummary({ error }: { error: Schemas["ErrorInfo"] }) {
  return (
    <>
      <p className="error-summary">
        <ErrorCode code={error.code} /> {error.message}{" "}
        {error.class && <span className="muted">({error.class})</span>}
      </p>
      {hasContent(error.payload) && <Json label="Payload" value={error.payload} />}
    </>
  );
}

export function MapperTrial({ task, mapper }: { task: Task; mapper: Schemas["MapperTrial"]["mapper"] }) {
  const recorded = useRecordedErrors(task);
  const [choice, setChoice] = useState(0);
  const [example, setExample] = useState<unknown>(EXAMPLE);
  const found = recorded[choice];
  const raw = found && (found.attempt.rawError ?? found.attempt.error);
  const trial = useMutation({
    mutationFn() {
      const { code, message, payload } = asData(example);
      const subject = found
        ? {
            recorded: {
              executionId: found.executionId,
              taskRun: found.taskRun,
              attempt: found.attempt.number,
            },
          }
        : { error: { code: asText(code), message: asText(message), payload } };
      return unwrap(api.POST("/api/v1/trials/mapper", { body: { mapper, ...subject } }));
    },
  });
  return (
    <div className="trial inset stack">
      <div className="row end">
        <Field label="Try it on">
          <select value={found ? choice : -1} onChange={({ target }) => setChoice(Number(target.value))}>
            {recorded.map(({ attempt }, at) => (
              <option key={at} value={at}>
                {(attempt.rawError ?? attempt.error)?.code}, attempt {attempt.number},{" "}
                {relative(Date.parse(attempt.startedAt), Date.now())}
              </option>
            ))}
            <option value={-1}>{recorded.length ? "An example" : "An example (none is recorded yet)"}</option>
          </select>
        </Field>
        <Button icon={FlaskConical} busy={trial.isPending} onClick={() => trial.mutate()}>
          Try
        </Button>
      </div>
      <div className="stack" role="status" aria-label="Mapped error">
        {trial.data?.mapped && (
          <>
            <h4>The error becomes</h4>
            <ErrorSummary error={trial.data.mapped} />
          </>
        )}
        {trial.data?.logs.map((line, at) => (
          <Notice key={at} tone={trial.data.mapped ? "neutral" : "warning"}>
            {line}
          </Notice>
        ))}
        {trial.error && <Notice tone="danger">{messageOf(trial.error)}</Notice>}
      </div>
      {raw ? (
        <Json label="Recorded error" value={{ code: raw.code, message: raw.message, payload: raw.payload }} />
      ) : (
        <DataField label="Example error" value={example} onCommit={setExample} />
      )}
    </div>
  );
}

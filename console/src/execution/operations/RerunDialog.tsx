import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, unwrap, type Schemas } from "../../api/client";
import { plural, taskName } from "../../lib/format";
import { executionPath } from "../../lib/links";
import { ActionDialog, Loading, messageOf, Notice } from "../../ui";
import { at, useSource, type Overview } from "../queries";
import { ReasonField, targetBody, UnsureNotice, type Target } from "./parts";

interface Props {
  execution: Overview;
  kind: "restart" | "replay";
  /** Where a replay begins. */
  from?: Target;
  onClose(): void;
}

export function RerunDialog({ execution, kind, from, onClose }: Props) {
  const { id } = execution;
  const navigate = useNavigate();
  const [latest, setLatest] = useState(false);
  const newest = useSource(execution).data?.newestRevision;
  const choice = { latest, ...(from && targetBody(from)) };
  const preview = useQuery({
    queryKey: ["preview", id, kind, choice],
    queryFn: () => unwrap(api.POST(`/api/v1/executions/{id}/${kind}/preview`, { ...at(id), body: choice })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const isRestart = kind === "restart";
  return (
    <ActionDialog
      title={isRestart ? "Restart this execution" : `Replay from ${from ? taskName(from) : "the start"}`}
      verb={isRestart ? "Restart" : "Replay"}
      intro={
        isRestart
          ? "The same execution runs again what failed or was killed, with fresh retry counts."
          : "A new execution starts with the same inputs. This one stays as it is."
      }
      disabled={!preview.isSuccess || preview.isPlaceholderData}
      onClose={onClose}
      act={async (field) => {
        const body = { ...choice, reason: field("reason") || null };
        const started = await unwrap(api.POST(`/api/v1/executions/{id}/${kind}`, { ...at(id), body }));
        if (!isRestart) await navigate(executionPath(started.id));
        return isRestart ? "Restarted." : "This is the replay.";
      }}
    >
      {preview.error ? (
        <Notice tone="danger">{messageOf(preview.error)}</Notice>
      ) : preview.data ? (
        <Consequences preview={preview.data} />
      ) : (
        <Loading what="what would run" />
      )}
      {!!newest && newest !== execution.revision && (
        <label className="check">
          <input type="checkbox" checked={latest} onChange={({ target }) => setLatest(target.checked)} />
          Use the newest revision ({newest}) instead of revision {execution.revision}
        </label>
      )}
      <ReasonField />
    </ActionDialog>
  );
}

const MOST_NAMED = 12;

function named(names: string[]): string {
  const rest = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest.toLocaleString()} more` : "");
}

function Consequences({ preview: { again, handlers, notRun, kept } }: { preview: Schemas["Preview"] }) {
  const unsure = again.filter((run) => run.mayHaveHappened).map(taskName);
  const groups = {
    "Runs again": again.map(taskName),
    "Runs for the first time": notRun,
    "May run again at the end": handlers.map(taskName),
  };
  return (
    <>
      <dl className="facts consequences">
        {Object.entries(groups).map(
          ([title, names]) =>
            names.length > 0 && (
              <div key={title}>
                <dt>{title}</dt>
                <dd>{named(names)}</dd>
              </div>
            ),
        )}
        {kept > 0 && (
          <div>
            <dt>Is not repeated</dt>
            <dd>{plural(kept, "finished task run")}</dd>
          </div>
        )}
      </dl>
      {unsure.length > 0 && <UnsureNotice name={named(unsure)} />}
    </>
  );
}

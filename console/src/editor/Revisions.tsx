import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, unwrap } from "../api/client";
import { Button, Dialog, Field, Loaded, Time } from "../ui";
import { Diff } from "./code/Diff";
import { fetchFlow, sourceOf, type StoredFlow } from "./server";

interface Props {
  flow: StoredFlow;
  text: string;
  /** Left out for those who may not edit. */
  onRestore?(revision: StoredFlow): void;
  onClose(): void;
}

function useRevision({ namespace, id }: StoredFlow, revision?: number) {
  return useQuery({
    queryKey: ["editor", "revision", namespace, id, revision],
    queryFn: () => fetchFlow(namespace, id, revision),
    placeholderData: keepPreviousData,
    enabled: revision !== undefined,
  });
}

export function Revisions({ flow, text, onRestore, onClose }: Props) {
  const path = { namespace: flow.namespace, flow: flow.id };
  const list = useQuery({
    queryKey: ["editor", "revisions", path, flow.revision],
    queryFn: () => unwrap(api.GET("/api/v1/flows/{namespace}/{flow}/revisions", { params: { path } })),
  });
  const [number, setNumber] = useState(flow.revision);
  const [withEditor, setWithEditor] = useState(text !== sourceOf(flow));
  const chosen = useRevision(flow, number);
  const earlier = list.data?.findLast(({ revision }) => revision < number)?.revision;
  const before = useRevision(flow, earlier).data;
  const restorable =
    chosen.data?.revision === number && sourceOf(chosen.data) !== text ? chosen.data : undefined;
  const restore = onRestore && (
    <Button variant="primary" disabled={!restorable} onClick={() => restorable && onRestore(restorable)}>
      Put revision {number} in the editor
    </Button>
  );
  return (
    <Dialog title="Revisions" wide onClose={onClose} footer={restore}>
      <div className="revisions">
        <Loaded query={list} what="the revisions">
          {(revisions) => (
            <div className="revision-list">
              {revisions.toReversed().map(({ revision, savedAt, savedBy }) => (
                <button
                  key={revision}
                  type="button"
                  aria-pressed={revision === number}
                  onClick={() => setNumber(revision)}
                >
                  <strong>Revision {revision}</strong>
                  <span className="muted truncate">
                    {savedBy}, <Time at={savedAt} />
                  </span>
                </button>
              ))}
            </div>
          )}
        </Loaded>
        <div className="stack">
          <Field label="Show">
            <select
              value={String(withEditor)}
              onChange={({ target }) => setWithEditor(target.value === "true")}
            >
              <option value="false">What revision {number} changed</option>
              <option value="true">From revision {number} to the text in the editor</option>
            </select>
          </Field>
          <Loaded query={chosen} what="the revision">
            {(revision) => {
              const source = sourceOf(revision);
              const [from, to] = withEditor
                ? [source, text]
                : [earlier && before ? sourceOf(before) : source, source];
              return <Diff label="Changes" from={from} to={to} />;
            }}
          </Loaded>
        </div>
      </div>
    </Dialog>
  );
}

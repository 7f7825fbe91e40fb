/** Saving, and the two ways in which work could be lost: leaving the page, and another person's save. */

import { useMutation, useQueryClient } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useBlocker } from "react-router";
import { api, ApiError, unwrap } from "../api/client";
import { Button, Dialog, Time } from "../ui";
import { Diff } from "./code/Diff";
import { asText } from "./model/data";
import type { Draft } from "./model/draft";
import { readOutline } from "./model/outline";
import { fetchFlow, type Files, flowKey, sourceOf, type StoredFlow, validate } from "./server";

export function useSaving(
  draft: Draft,
  files: Files,
  stored: StoredFlow | undefined,
  onSaved: (flow: StoredFlow) => void,
) {
  const queries = useQueryClient();
  const [theirs, setTheirs] = useState<StoredFlow>();
  const saving = useMutation({
    async mutationFn(over?: StoredFlow) {
      const source = draft.text;
      const { problems } = await validate(source, files);
      if (problems[0]) throw new Error(`Not saved. Line ${problems[0].line}: ${problems[0].message}.`);
      const { data } = readOutline(source)?.flow ?? {};
      const path = { namespace: asText(data?.namespace) || "default", flow: asText(data?.id) };
      const base = over ?? stored;
      const basedOn = base?.namespace === path.namespace && base.id === path.flow ? base.revision : 0;
      try {
        return await unwrap(
          api.PUT("/api/v1/flows/{namespace}/{flow}", { params: { path }, body: { source, files, basedOn } }),
        );
      } catch (error) {
        if (!(error instanceof ApiError) || error.status !== 409) throw error;
        setTheirs(await fetchFlow(path.namespace, path.flow));
        return undefined;
      }
    },
    onSuccess(flow) {
      if (!flow) return;
      setTheirs(undefined);
      void queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "editor" });
      queries.setQueryData(flowKey(flow.namespace, flow.id), flow);
      onSaved(flow);
    },
  });
  return { saving, theirs, dismiss: () => setTheirs(undefined) };
}

interface ConflictProps {
  theirs: StoredFlow;
  text: string;
  onOverwrite(): void;
  onTakeTheirs(): void;
  onClose(): void;
}

export function Conflict({ theirs, text, onOverwrite, onTakeTheirs, onClose }: ConflictProps) {
  const footer = (
    <>
      <Button onClick={onClose}>Keep editing</Button>
      <Button onClick={onTakeTheirs}>Load theirs</Button>
      <Button variant="danger" onClick={onOverwrite}>
        Save mine over it
      </Button>
    </>
  );
  return (
    <Dialog
      title={`${theirs.namespace}.${theirs.id} has another version`}
      wide
      footer={footer}
      onClose={onClose}
    >
      <p>
        {theirs.savedBy} saved revision {theirs.revision} <Time at={theirs.savedAt} />. This is what saving
        yours would change. Theirs would stay among the revisions; if you load it, Undo brings yours back.
      </p>
      <Diff label="Changes" from={sourceOf(theirs)} to={text} />
    </Dialog>
  );
}

export function LeaveWarning({ unsaved }: { unsaved: boolean }) {
  const blocker = useBlocker(
    ({ currentLocation, nextLocation, historyAction }) =>
      // The editor itself replaces the address, when a flow is saved under a new name.
      unsaved &&
      currentLocation.pathname !== nextLocation.pathname &&
      !(historyAction === "REPLACE" && nextLocation.state?.session),
  );
  useEffect(() => {
    if (!unsaved) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [unsaved]);
  if (blocker.state !== "blocked") return null;
  const footer = (
    <>
      <Button onClick={blocker.reset}>Keep editing</Button>
      <Button variant="danger" onClick={blocker.proceed}>
        Discard changes
      </Button>
    </>
  );
  return (
    <Dialog title="Leave without saving?" footer={footer} onClose={blocker.reset}>
      <p>Your changes to this flow are not saved, and will be lost.</p>
    </Dialog>
  );
}

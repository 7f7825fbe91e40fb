import "./editor.css";
import { useQuery } from "@tanstack/react-query";
import { History, Play, Redo2, Search, Undo2 } from "lucide-react";
import { useEffect, useEffectEvent, useState, useSyncExternalStore } from "react";
import { Link, useLocation, useNavigate, useParams } from "react-router";
import { useMay } from "../api/session";
import { RunDialog } from "../flows/RunDialog";
import { activityPath, flowPath } from "../lib/links";
import { useTitle } from "../shell/useTitle";
import { Badge, Button, ErrorState, Loading, messageOf, Notice, toast } from "../ui";
import type { Message, Question } from "./commands";
import { Draft } from "./model/draft";
import type { Schema } from "./model/schema";
import { Revisions } from "./Revisions";
import { Conflict, LeaveWarning, useSaving } from "./saving";
import { fetchFlow, flowKey, sourceOf, type StoredFlow, useFlowSchema } from "./server";
import { type View, Workspace } from "./Workspace";

const NEW_FLOW = "id: new_flow\nnamespace: default\n\ntasks: []\n";
const VIEWS: View[] = ["Canvas", "Split", "YAML"];

export default function EditorPage() {
  const { namespace, id } = useParams();
  const { key, state } = useLocation();
  const schema = useFlowSchema();
  const flow = useQuery({
    queryKey: flowKey(namespace, id),
    queryFn: () => fetchFlow(namespace ?? "", id ?? ""),
    enabled: id !== undefined,
    // Editing begins from the newest revision, and nothing replaces it behind the user's back.
    gcTime: 0,
    staleTime: Infinity,
  });
  useTitle(id ?? "New flow");
  if (!schema.data || (id !== undefined && !flow.data)) {
    const failed = [flow, schema].find((query) => query.error);
    return failed ? (
      <ErrorState error={failed.error} onRetry={failed.refetch} />
    ) : (
      <Loading what="the flow" />
    );
  }
  // A flow that is saved under a new name changes the address, and keeps its session and so its history.
  const session = (state as { session?: string } | null)?.session ?? key;
  return <Editor key={session} session={session} schema={schema.data} opened={flow.data} />;
}

/** What is being typed in a field reaches the flow when the field loses the focus. */
function finishTyping() {
  const field = document.activeElement;
  if (!(field instanceof HTMLElement) || !field.closest(".drawer")) return;
  field.blur();
  field.focus();
}

function Editor({ session, schema, opened }: { session: string; schema: Schema; opened?: StoredFlow }) {
  const navigate = useNavigate();
  const may = useMay();
  const [stored, setStored] = useState(opened);
  const [files, setFiles] = useState(opened?.files ?? {});
  const [draft] = useState(() => new Draft(opened ? sourceOf(opened) : NEW_FLOW));
  const text = useSyncExternalStore(draft.subscribe, () => draft.text);
  const [view, setView] = useState<View>("Canvas");
  const [dialog, setDialog] = useState<"revisions" | "run">();
  const [question, ask] = useState<Question>();
  const [message, say] = useState<Message>();
  const mayEdit = may("editor", stored?.namespace);
  const unsaved = text !== (stored ? sourceOf(stored) : NEW_FLOW);

  function adopt(flow: StoredFlow) {
    setStored(flow);
    const isElsewhere = flow.namespace !== stored?.namespace || flow.id !== stored.id;
    if (isElsewhere) void navigate(flowPath(flow.namespace, flow.id), { replace: true, state: { session } });
    return isElsewhere;
  }

  const { saving, theirs, dismiss } = useSaving(draft, files, stored, (flow) => {
    const isCopy = adopt(flow) && stored;
    toast(isCopy ? `Saved as a new flow. ${stored.id} stays as it was.` : `Saved revision ${flow.revision}.`);
  });

  function save(then?: () => void, over?: StoredFlow) {
    say(undefined);
    saving.mutate(over, {
      onSuccess: (flow) => flow && then?.(),
      onError(error) {
        dismiss();
        say({ text: messageOf(error), tone: "danger" });
      },
    });
  }

  function load(flow: StoredFlow) {
    draft.set(sourceOf(flow));
    setFiles({ ...files, ...flow.files });
  }

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target as HTMLElement;
    if (document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    const isTyping = Boolean(target.closest("input, textarea, select, .cm-editor"));
    const hasOwnUndo = Boolean(target.closest(".palette input, .cm-panels, .trial"));
    const history = hasOwnUndo
      ? undefined
      : { z: event.shiftKey ? draft.redo : draft.undo, y: draft.redo }[key];
    const command = mayEdit && (key === "s" ? () => saving.isPending || save() : history);
    const action =
      event.ctrlKey || event.metaKey ? command : key === "/" && !isTyping && (() => ask({ ask: "task" }));
    if (!action) return;
    event.preventDefault();
    finishTyping();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKey(event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);

  const run = () => setDialog("run");
  const mustSave = unsaved || !stored;
  return (
    <div className="editor">
      <header className="editor-bar row wrap">
        <div className="row grow">
          <Link to="/flows" className="muted">
            Flows
          </Link>
          <span className="muted">/</span>
          <h1 className="truncate">
            {stored && <span className="muted">{stored.namespace}.</span>}
            {stored?.id ?? "New flow"}
          </h1>
          {!mayEdit ? (
            <Badge>Read-only</Badge>
          ) : unsaved ? (
            <Badge tone="warning">Unsaved</Badge>
          ) : (
            stored && <Badge>Revision {stored.revision}</Badge>
          )}
        </div>
        <div className="segments" role="group" aria-label="View">
          {VIEWS.map((name) => (
            <Button
              key={name}
              variant="ghost"
              small
              aria-pressed={name === view}
              onClick={() => setView(name)}
            >
              {name}
            </Button>
          ))}
        </div>
        <Button variant="ghost" icon={Search} aria-label="Find a task" onClick={() => ask({ ask: "task" })} />
        {mayEdit && (
          <Button
            variant="ghost"
            icon={Undo2}
            aria-label="Undo"
            disabled={!draft.canUndo}
            onClick={draft.undo}
          />
        )}
        {mayEdit && (
          <Button
            variant="ghost"
            icon={Redo2}
            aria-label="Redo"
            disabled={!draft.canRedo}
            onClick={draft.redo}
          />
        )}
        {stored && (
          <>
            <Button variant="ghost" icon={History} onClick={() => setDialog("revisions")}>
              Revisions
            </Button>
            <Link className="button ghost" to={activityPath({ flow: `${stored.namespace}/${stored.id}` })}>
              Executions
            </Link>
          </>
        )}
        {mayEdit && (
          <Button busy={saving.isPending} onClick={() => save()}>
            Save
          </Button>
        )}
        {may("operator", stored?.namespace) && (mayEdit || stored) && (
          <Button
            variant="primary"
            icon={Play}
            disabled={saving.isPending}
            onClick={mustSave ? () => save(run) : run}
          >
            {mustSave ? "Save and run" : "Run"}
          </Button>
        )}
      </header>
      <Workspace
        {...{ draft, text, files, schema, mayEdit, view, question, message, ask, say }}
        isNew={!opened}
        showView={setView}
      />
      {stored?.hasFolder && mayEdit && unsaved && (
        <Notice tone="warning">
          This flow comes from a file. Saved here, it no longer finds the Python modules beside that file, and
          the file's next change replaces yours.
        </Notice>
      )}
      <LeaveWarning unsaved={unsaved} />
      {stored && dialog === "run" && (
        <RunDialog namespace={stored.namespace} flowId={stored.id} onClose={() => setDialog(undefined)} />
      )}
      {stored && dialog === "revisions" && (
        <Revisions
          flow={stored}
          text={text}
          onClose={() => setDialog(undefined)}
          onRestore={
            mayEdit
              ? (revision) => {
                  load(revision);
                  setDialog(undefined);
                }
              : undefined
          }
        />
      )}
      {theirs && (
        <Conflict
          theirs={theirs}
          text={text}
          onClose={dismiss}
          onOverwrite={() => save(undefined, theirs)}
          onTakeTheirs={() => {
            load(theirs);
            adopt(theirs);
            dismiss();
          }}
        />
      )}
    </div>
  );
}

import { useMutation, useQueryClient } from "@tanstack/react-query";
import {
  Check,
  ListTodo,
  MessageSquare,
  OctagonX,
  Play,
  Radio,
  Repeat,
  RotateCcw,
  SkipForward,
  X,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "../api/client";
import { useMay } from "../api/session";
import { Button, Field, messageOf, Time } from "../ui";
import { at, type Overview } from "./queries";

const DEEDS: Record<string, [LucideIcon, string]> = {
  start: [Play, "started the execution"],
  comment: [MessageSquare, "commented"],
  todo: [ListTodo, "made a to-do"],
  skip: [SkipForward, "skipped"],
  restart: [RotateCcw, "restarted it"],
  retry: [RotateCcw, "retried"],
  fail: [X, "let fail"],
  replay: [Repeat, "replayed"],
  resume: [Play, "resumed"],
  signal: [Radio, "sent a signal"],
  approve: [Check, "approved"],
  reject: [X, "rejected"],
  kill: [OctagonX, "killed it"],
};

/** Who did what, when and why, with the comments of people and of the flow. */
export function History({ execution }: { execution: Overview }) {
  const start = {
    kind: "start",
    at: execution.startedAt,
    by: execution.triggerId ?? execution.startedBy ?? "Another execution",
    taskId: null,
    text: null,
  };
  return (
    <div className="tab-scroll stack" tabIndex={0}>
      <ol className="trail stack">
        {[start, ...execution.activity].map(({ kind, at, by, taskId, text }, index) => {
          const [Icon, deed] = DEEDS[kind] ?? [MessageSquare, kind];
          return (
            <li key={index}>
              <Icon size={14} />
              <div className="grow">
                <strong>{by ?? taskId}</strong> {deed} {by && taskId && <strong>{taskId}</strong>}{" "}
                <span className="muted">
                  · <Time at={at} />
                </span>
                {text && <p className="prose">{text}</p>}
              </div>
            </li>
          );
        })}
      </ol>
      {useMay()("operator", execution.namespace) && <CommentForm id={execution.id} />}
    </div>
  );
}

function CommentForm({ id }: { id: string }) {
  const queries = useQueryClient();
  const [text, setText] = useState("");
  const comment = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/executions/{id}/comments", { ...at(id), body: { text } })),
    onSuccess() {
      setText("");
      return queries.invalidateQueries({ queryKey: ["execution", id, "overview"] });
    },
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        comment.mutate();
      }}
    >
      <Field label="Add a comment" error={comment.error && messageOf(comment.error)}>
        <textarea
          rows={2}
          value={text}
          placeholder="What you found, for whoever looks next"
          onChange={({ target }) => setText(target.value)}
        />
      </Field>
      <div>
        <Button type="submit" disabled={!text.trim()} busy={comment.isPending}>
          Comment
        </Button>
      </div>
    </form>
  );
}

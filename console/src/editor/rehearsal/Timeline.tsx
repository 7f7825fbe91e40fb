/** What a rehearsal came to, under the canvas that shows its path. */

import "./rehearsal.css";
import { X } from "lucide-react";
import type { Schemas } from "../../api/client";
import { duration, plural, taskName } from "../../lib/format";
import { Button, Loading, messageOf, Notice, StateBadge, StateIcon } from "../../ui";
import { useEditor } from "../context";
import type { Failure } from "./queries";

/** Of a longer one, the middle is left out: it is the same retry over and over. */
const AT_EACH_END = 100;

const told = ({ task, code, times }: Failure) =>
  `${task} fails with ${code}${times ? ` ${["once", "twice"][times - 1] ?? `${times} times`}` : ""}`;

const elapsed = (seconds: number) => (seconds ? duration(seconds * 1000) : "0 s");

interface Props {
  failures: Failure[];
  explanation?: Schemas["Explanation"];
  /** Why there is no explanation, unless it is still to come. */
  error: unknown;
}

export function Timeline({ failures, explanation, error }: Props) {
  const { rehearse } = useEditor();
  return (
    <section className="rehearsal" aria-label="Rehearsal">
      <header className="row">
        <h2 className="grow truncate">If {failures.map(told).join(", and ")}</h2>
        <span className="row" role="status">
          {explanation && (
            <>
              <StateBadge state={explanation.state} />
              <span className="muted">after {elapsed(explanation.elapsedSeconds)}</span>
            </>
          )}
        </span>
        <Button variant="ghost" icon={X} aria-label="End the rehearsal" onClick={() => rehearse(undefined)} />
      </header>
      <div className="stack" tabIndex={0}>
        {explanation ? (
          <Events {...explanation} />
        ) : error ? (
          <Notice tone="warning">{messageOf(error)}</Notice>
        ) : (
          <Loading what="the rehearsal" />
        )}
      </div>
    </section>
  );
}

function Events({ timeline, notes, flowId }: Schemas["Explanation"]) {
  const leftOut = Math.max(0, timeline.length - 2 * AT_EACH_END);
  const line = (event: (typeof timeline)[number], at: number) => (
    <li key={at}>
      <span className="muted">{elapsed(event.at)}</span>
      <StateIcon state={event.state} />
      <span>
        {event.flowId !== flowId && <span className="muted">{event.flowId}: </span>}
        {event.taskId && <strong>{taskName(event)} </strong>}
        {event.taskId ? event.text : messageOf(event.text)}
      </span>
    </li>
  );
  return (
    <>
      <ol aria-label="Time line">
        {timeline.slice(0, AT_EACH_END).map(line)}
        {leftOut > 0 && <li className="left-out muted">{plural(leftOut, "more event")}</li>}
        {timeline.slice(AT_EACH_END + leftOut).map(line)}
      </ol>
      {notes.length > 0 && (
        <Notice>
          {notes.map(({ taskId, message }, at) => (
            <p key={at}>
              <strong>{taskId}</strong> {taskId ? message : messageOf(message)}
            </p>
          ))}
        </Notice>
      )}
    </>
  );
}

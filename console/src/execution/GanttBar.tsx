import { Fragment, type CSSProperties } from "react";
import { duration } from "../lib/format";
import { lookOf } from "../ui";
import type { Row } from "./runs";
import type { Timescale } from "./timescale";

export function stretch(scale: Timescale, from: number, to: number): CSSProperties {
  return { left: `${scale.place(from) * 100}%`, width: `${(scale.place(to) - scale.place(from)) * 100}%` };
}

/** A segment for each attempt, joined by the waits between them. `end` is where unfinished work reaches. */
export function GanttBar({ row: { run, isBlock }, scale, end }: { row: Row; scale: Timescale; end: number }) {
  const until = (at: string | null) => (at ? Date.parse(at) : end);
  if (isBlock || !run.attempts.length) {
    const style = stretch(scale, Date.parse(run.startedAt), until(run.endedAt));
    return (
      <span
        className={isBlock ? "segment block" : "segment"}
        data-tone={lookOf(run.state).tone}
        style={style}
      />
    );
  }
  return run.attempts.map((attempt, index) => {
    const [from, to] = [Date.parse(attempt.startedAt), until(attempt.endedAt)];
    const next = attempt.retryAt && (run.attempts[index + 1]?.startedAt ?? run.endedAt ?? attempt.retryAt);
    const wait = next && duration(Date.parse(next) - to);
    const { label, tone } = lookOf(run.state === "PAUSED" && !attempt.endedAt ? run.state : attempt.state);
    return (
      <Fragment key={attempt.number}>
        {next && (
          <span className="wait" style={stretch(scale, to, Date.parse(next))} title={`Wait of ${wait}`}>
            <span>{wait}</span>
          </span>
        )}
        <span
          className="segment"
          data-tone={tone}
          style={stretch(scale, from, to)}
          title={`Attempt ${attempt.number}: ${attempt.error?.code ?? label}, ${duration(to - from)}`}
        />
      </Fragment>
    );
  });
}

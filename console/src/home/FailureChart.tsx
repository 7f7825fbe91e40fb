import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { DAY } from "../lib/format";
import { activityPath } from "../lib/links";

const LABEL_EVERY = 4;

export function FailureChart({
  counts: { starts, ended },
  period,
}: {
  counts: Schemas["ExecutionCounts"];
  period: number;
}) {
  const bars = starts.map((since, index) => ({
    since,
    failed: ended.FAILED?.[index] ?? 0,
    all: Object.values(ended).reduce((sum, counts) => sum + (counts[index] ?? 0), 0),
  }));
  // Scaled to the failures, which would be too thin to see on top of thousands of successes.
  const highest = Math.max(4, ...bars.map((bar) => bar.failed));
  const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const date = { month: "short", day: "numeric" } as const;
  const label = (at: string, parts: Intl.DateTimeFormatOptions) =>
    new Date(at).toLocaleString(undefined, parts);

  return (
    <ol className="chart">
      {bars.map(({ since, failed, all }, index) => {
        const text = `${failed} of ${all} failed, from ${label(since, { ...date, ...time })}`;
        const until = new Date(Date.parse(since) + period).toISOString();
        return (
          <li key={since} title={text}>
            {failed > 0 && (
              <Link
                to={activityPath({ state: "FAILED", since, until })}
                aria-label={text}
                style={{ height: `${(failed / highest) * 100}%` }}
              >
                <span>{failed}</span>
              </Link>
            )}
            {index % LABEL_EVERY === 0 && (
              <time dateTime={since}>{label(since, period * LABEL_EVERY < DAY ? time : date)}</time>
            )}
          </li>
        );
      })}
    </ol>
  );
}

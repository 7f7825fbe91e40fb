import { duration, moment, relative } from "../lib/format";
import { useNow } from "../lib/useNow";

export function Time({ at }: { at: string }) {
  const text = useNow((now) => relative(Date.parse(at), now));
  return (
    <time dateTime={at} title={moment(at)}>
      {text}
    </time>
  );
}

/** Keeps counting until there is an end. */
export function Elapsed({ from, to }: { from: string; to?: string | null }) {
  return useNow((now) => duration((to ? Date.parse(to) : now) - Date.parse(from)));
}

const SECOND = 1000;
const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

function inTwoUnits(ms: number, large: number, largeName: string, small: number, smallName: string) {
  const rounded = Math.round(ms / small) * small;
  const rest = (rounded % large) / small;
  return `${Math.floor(rounded / large)} ${largeName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 10 * SECOND) return `${Number((ms / SECOND).toFixed(1))} s`;
  if (ms < 59.5 * SECOND) return `${Math.round(ms / SECOND)} s`;
  if (ms < HOUR - SECOND / 2) return inTwoUnits(ms, MINUTE, "min", SECOND, "s");
  if (ms < DAY - MINUTE / 2) return inTwoUnits(ms, HOUR, "h", MINUTE, "min");
  return inTwoUnits(ms, DAY, "d", HOUR, "h");
}

/** Short enough for an axis: "250 ms", "15 s", "1:45", "2 h". */
export function offset(ms: number): string {
  if (ms === 0) return "0";
  const seconds = Math.round(ms / SECOND);
  if (seconds < 60 || ms >= HOUR) return duration(ms);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** "4 min ago" or "in 30 s". */
export function relative(at: number, now: number): string {
  const gap = Math.abs(at - now);
  if (at <= now + SECOND && gap < 10 * SECOND) return "just now";
  const [size, name] =
    gap < MINUTE ? [SECOND, "s"] : gap < HOUR ? [MINUTE, "min"] : gap < DAY ? [HOUR, "h"] : [DAY, "d"];
  const amount = `${Math.floor(gap / size)} ${name}`;
  return at > now ? `in ${amount}` : `${amount} ago`;
}

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const clockFormat = new Intl.DateTimeFormat(undefined, { ...CLOCK, fractionalSecondDigits: 3 });
const momentFormat = new Intl.DateTimeFormat(undefined, {
  ...CLOCK,
  year: "numeric",
  month: "short",
  day: "numeric",
  timeZoneName: "short",
});

export const clock = (at: string | number) => clockFormat.format(new Date(at));
export const moment = (at: string | number) => momentFormat.format(new Date(at));

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString()} ${count === 1 ? one : many}`;
}

/** A task's id with the values of the loops around it. */
export function taskName(run: { taskId?: string | null; values?: string[] }): string {
  return `${run.taskId}${run.values?.length ? ` [${run.values.join(", ")}]` : ""}`;
}

/** Ids start with their time, so it is the end that tells two of them apart. */
export const shortId = (id: string) => id.slice(-8);

import { DAY, HOUR } from "../lib/format";

export interface Span {
  from: number;
  to: number;
}

export interface Timescale {
  /** Where a moment lies, from 0 to 1. */
  place(at: number): number;
  /** Stretches without work that are drawn shorter than they were. */
  folds: Span[];
  ticks: number[];
}

const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500]
  .concat([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1000))
  .concat([1, 2, 3, 6, 12].map((hours) => hours * HOUR));
const MOST_TICKS = 5;
const SHORTEST_FOLD = 500;
const MOST_FOLDS = 50;

function gapsBetween(work: Span[], whole: Span): Span[] {
  const gaps: Span[] = [];
  let reached = whole.from;
  for (const span of [...work.toSorted((a, b) => a.from - b.from), { from: whole.to, to: whole.to }]) {
    if (span.from > reached) gaps.push({ from: reached, to: span.from });
    reached = Math.max(reached, span.to);
  }
  return gaps;
}

const lengthOf = (span: Span) => span.to - span.from;
const total = (spans: Span[]) => spans.reduce((sum, span) => sum + lengthOf(span), 0);

function evenTicks(whole: Span): number[] {
  const least = lengthOf(whole) / MOST_TICKS;
  const step = STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  return Array.from(
    { length: Math.floor(lengthOf(whole) / step) + 1 },
    (_, index) => whole.from + index * step,
  );
}

/** An attempt of 50 ms would vanish beside a wait of five minutes, so waits that dwarf the work are folded. */
export function timescale(whole: Span, work: Span[], fold: boolean): Timescale {
  const gaps = fold && work.length ? gapsBetween(work, whole) : [];
  const busy = Math.max(1, lengthOf(whole) - total(gaps));
  const long = gaps.filter((gap) => lengthOf(gap) > Math.max(busy, SHORTEST_FOLD));
  const folds = long.length > MOST_FOLDS ? [] : long;
  const unfolded = Math.max(1, lengthOf(whole) - total(folds));
  const foldWidth = unfolded / Math.max(1, folds.length);
  const width = unfolded + foldWidth * folds.length;

  function place(at: number) {
    let position = at - whole.from;
    for (const gap of folds) {
      const inside = Math.min(at, gap.to) - gap.from;
      if (inside > 0) position -= inside * (1 - foldWidth / lengthOf(gap));
    }
    return Math.min(1, Math.max(0, position / width));
  }

  const ticks: number[] = [];
  for (const tick of folds.length ? [whole.from, ...folds.map((gap) => gap.to)] : evenTicks(whole)) {
    const last = ticks.at(-1);
    if (place(tick) < 0.93 && (last === undefined || place(tick) - place(last) > 0.12)) ticks.push(tick);
  }
  return { place, folds, ticks };
}

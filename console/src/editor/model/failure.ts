/** The simple switches of Test & Debug, as views of a task's `retry` and `onError`. */

import { asData, asList, codesOf, type Data, isData, type Path } from "./data";
import { freeSelector, linkOnError, removeLink } from "./edges";
import { all, appendValue, type Edit, find, removeItem, setValue } from "./edit";
import type { Task } from "./outline";

/** What `retry: true` stands for, to be written out when one of its parts is changed. */
const STANDARD = { codes: ["transient"], maxRetries: 3, interval: "5s", jitter: 0.25 };
export const FIRST_RETRY = { maxRetries: 3, interval: "5s" };

export function strategiesOf({ data: { retry } }: Task): Data[] {
  if (retry === true) return [STANDARD];
  return isData(retry) ? [retry] : asList(retry).map(asData);
}

/** Sets keys of a strategy; `undefined` removes one. */
export const changeStrategy =
  (key: string, index: number, changes: Data): Edit =>
  (document) => {
    const { retry } = find(document, key).data;
    if (retry === true) setValue(key, ["retry"], STANDARD)(document);
    const keys: Path = Array.isArray(retry) ? ["retry", index] : ["retry"];
    for (const [name, value] of Object.entries(changes)) setValue(key, [...keys, name], value)(document);
  };

export const addStrategy =
  (key: string): Edit =>
  (document) => {
    const task = find(document, key);
    if (task.data.retry === true) setValue(key, ["retry"], STANDARD)(document);
    if (task.data.retry === false) setValue(key, ["retry"], undefined)(document);
    appendValue(key, ["retry"], { codes: [freeSelector(strategiesOf(task))], ...FIRST_RETRY })(document);
  };

export const removeStrategy = (key: string, index: number): Edit => removeItem(key, "retry", index);

const indexOf = (holders: unknown[], selector: string) =>
  holders.findIndex((holder) => codesOf(holder).includes(selector));

/** The strategy that "Retry on fail" shows: the widest one. -1 if all are for particular codes. */
export function generalStrategy(task: Task): number {
  const strategies = strategiesOf(task);
  const any = indexOf(strategies, "*");
  return any < 0 ? indexOf(strategies, "transient") : any;
}

/** The index of the link that takes every error, or -1. */
export const generalLink = (task: Task): number => indexOf(asList(task.data.onError), "*");

export const stopOnFailure =
  (key: string): Edit =>
  (document) => {
    const index = generalLink(find(document, key));
    if (index >= 0) removeLink(key, index)(document);
    setValue(key, ["allowFailure"], undefined)(document);
  };

/** Carries on after any failure: along the normal path, or at another task. */
export const continueOnFailure =
  (key: string, target?: string): Edit =>
  (document) => {
    const index = generalLink(find(document, key));
    const cleared = ["goto", "tasks"].map((name) => setValue(key, ["onError", index, name], undefined));
    (index < 0 ? appendValue(key, ["onError"], { codes: ["*"] }) : all(...cleared))(document);
    if (target) linkOnError(key, target)(document);
  };

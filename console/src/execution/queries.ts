import { useQuery, useQueryClient } from "@tanstack/react-query";
import { api, unwrap, type Schemas } from "../api/client";
import type { TaskRun } from "./runs";

export type Overview = Schemas["ExecutionOverview"];
export type Step = Schemas["Step"];

export const at = (id: string) => ({ params: { path: { id } } });

export function useOverview(id: string) {
  return useQuery({
    queryKey: ["execution", id, "overview"],
    queryFn: () => unwrap(api.GET("/api/v1/executions/{id}/overview", at(id))),
  });
}

export function useSource({ id, revision }: Overview) {
  return useQuery({
    queryKey: ["execution source", id, revision],
    queryFn: () => unwrap(api.GET("/api/v1/executions/{id}/flow", at(id))),
  });
}

export interface Runs {
  /** By number, from 1. Their outputs are left out. */
  all: TaskRun[];
  current: TaskRun[];
  superseded: Set<number>;
  /** Set once every page is here. */
  version?: string;
}

const FIRST_PAGE = 300;
const LATER_PAGES = 5000;

function merged(known: Runs, page: Schemas["TaskRunPage"]): Runs {
  if (!page.items.length) return known;
  const all = [...known.all];
  const superseded = new Set([...known.superseded, ...page.superseded]);
  page.items.forEach((run) => (all[run.number - 1] = run));
  return { all, superseded, current: all.filter((run) => !superseded.has(run.number)) };
}

/** The first screenful comes first, then the rest, and from then on only what has changed. */
export function useRuns(id: string) {
  const queries = useQueryClient();
  const queryKey = ["execution", id, "runs"];
  return useQuery({
    queryKey,
    structuralSharing: false,
    async queryFn({ signal }) {
      let runs = queries.getQueryData<Runs>(queryKey) ?? {
        all: [],
        current: [],
        superseded: new Set<number>(),
      };
      const changedSince = runs.version;
      let version: string | undefined;
      for (let after: number | null = 0; after !== null;) {
        const query = {
          changedSince,
          after,
          outputs: false,
          limit: runs.all.length ? LATER_PAGES : FIRST_PAGE,
        };
        const page: Schemas["TaskRunPage"] = await unwrap(
          api.GET("/api/v1/executions/{id}/task-runs", { params: { path: { id }, query }, signal }),
        );
        runs = merged(runs, page);
        version ??= page.version;
        after = page.next;
        if (after && !changedSince) queries.setQueryData(queryKey, runs);
      }
      return { ...runs, version };
    },
  });
}

export function useWholeRun(id: string, number: number) {
  return useQuery({
    queryKey: ["execution", id, "run", number],
    queryFn: () =>
      unwrap(api.GET("/api/v1/executions/{id}/task-runs/{number}", { params: { path: { id, number } } })),
  });
}

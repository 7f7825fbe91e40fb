import { api, unwrap, type Schemas } from "../api/client";
import { usePaged } from "../api/paged";
import type { paths } from "../api/schema";

export type Summary = Schemas["ExecutionSummary"];
export type FoundAttempt = Schemas["FoundAttempt"];

type Search<Path extends keyof paths> = paths[Path] extends { get: { parameters: { query?: infer Query } } }
  ? Query
  : never;

/** `within` is in milliseconds before each request. */
export function useExecutions({ within, ...search }: Search<"/api/v1/executions"> & { within?: number }) {
  return usePaged(["live", "executions", search, within], (cursor) => {
    const since = within ? new Date(Date.now() - within).toISOString() : search.since;
    return unwrap(
      api.GET("/api/v1/executions", {
        params: { query: { limit: 100, ...search, since, cursor: cursor ?? search.cursor } },
      }),
    );
  });
}

export function useAttempts(search: Search<"/api/v1/attempts">) {
  return usePaged(["live", "attempts", search], (cursor) =>
    unwrap(api.GET("/api/v1/attempts", { params: { query: { ...search, cursor } } })),
  );
}

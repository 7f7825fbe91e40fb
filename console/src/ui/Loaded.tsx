import type { ReactNode } from "react";
import { ErrorState, Loading } from "./States";

interface Props<Data> {
  query: { data: Data | undefined; error: unknown; refetch(): unknown };
  what: string;
  children(data: Data): ReactNode;
}

/** Once there is data it stays on the page, even if a refresh fails. */
export function Loaded<Data>({ query, what, children }: Props<Data>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} onRetry={query.refetch} /> : <Loading what={what} />;
}

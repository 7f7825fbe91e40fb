/** Rehearsals of the text as it is being written. They follow its changes while it has no problems. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { api, type Schemas, unwrap } from "../../api/client";
import { type Files, useSettled } from "../server";

export type Failure = Schemas["InjectedFailure"];

/** A drill is up to seconds of the server's work, so it waits for a longer pause in the typing. */
const DRILL_PAUSE_MS = 700;

export const useExplanation = (source: string | undefined, files: Files, failures?: Failure[]) =>
  useQuery({
    queryKey: ["editor", "explanation", source, files, failures],
    queryFn: () =>
      unwrap(api.POST("/api/v1/rehearsals/explain", { body: { source: source ?? "", files, failures } })),
    // What other failures led to is not shown under these.
    placeholderData: (previous, query) =>
      source && failures && query?.queryKey.at(-1) === failures ? previous : undefined,
    gcTime: 0,
    staleTime: Infinity,
    enabled: Boolean(source && failures),
  });

export function useDrill(text: string | undefined, files: Files, isOn: boolean) {
  const source = useSettled(text, DRILL_PAUSE_MS);
  const { data, error, isFetching } = useQuery({
    queryKey: ["editor", "drill", source, files],
    queryFn: () => unwrap(api.POST("/api/v1/rehearsals/drill", { body: { source: source ?? "", files } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
    staleTime: Infinity,
    enabled: Boolean(source && isOn),
  });
  return isOn && text ? { data, error, isBusy: isFetching || source !== text } : {};
}

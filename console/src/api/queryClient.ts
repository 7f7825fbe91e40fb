import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { ApiError } from "./client";
import { meQuery } from "./session";

function noticeSessionEnd(error: unknown) {
  if (error instanceof ApiError && error.status === 401) void queryClient.invalidateQueries(meQuery);
}

const isRefusal = (error: unknown) => error instanceof ApiError && error.status >= 400 && error.status < 500;

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSessionEnd }),
  mutationCache: new MutationCache({ onError: noticeSessionEnd }),
  // The server may be on this machine, and so within reach when the browser thinks it is offline.
  defaultOptions: {
    queries: { networkMode: "always", retry: (count, error) => count < 1 && !isRefusal(error) },
    mutations: { networkMode: "always" },
  },
});

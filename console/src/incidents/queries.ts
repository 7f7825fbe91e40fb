import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";

/** A breaker also changes when no execution does. */
const BREAKER_INTERVAL = 5000;

export const useIncidents = () =>
  useQuery({ queryKey: ["live", "incidents"], queryFn: () => unwrap(api.GET("/api/v1/incidents")) });

export const useDependencies = () =>
  useQuery({
    queryKey: ["live", "dependencies"],
    queryFn: () => unwrap(api.GET("/api/v1/dependencies")),
    refetchInterval: BREAKER_INTERVAL,
  });

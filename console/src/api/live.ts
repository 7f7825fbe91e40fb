import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useState, useSyncExternalStore } from "react";
import { meQuery } from "./session";

const RECONNECT_AFTER = 2000;
const PAUSE_FOR_ONE = 200;
const PAUSE_FOR_ALL = 1000;

/** However often it is called, `work` runs one at a time with a pause between, and always once after the last call. */
function paced(work: () => Promise<unknown>, pause: number) {
  let isWanted = false;
  let isRunning = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    for (isRunning = true; isWanted; await new Promise((resolve) => setTimeout(resolve, pause))) {
      isWanted = false;
      await work();
    }
    isRunning = false;
  };
}

function onVisibilityChange(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

/** Refreshes the queries under ["execution", id], or under ["live"], as executions change. False while cut off. */
export function useLive(executionId?: string): boolean {
  const queries = useQueryClient();
  const [isConnected, setConnected] = useState(true);
  // A browser has six connections to a server for all its tabs, so hidden ones give theirs back.
  const isHidden = useSyncExternalStore(onVisibilityChange, () => document.hidden);

  useEffect(() => {
    if (isHidden) return;
    const queryKey = executionId ? ["execution", executionId] : ["live"];
    const refresh = paced(
      async () => {
        // A request under way may have been answered before the change, but cancelling it could starve a slow one.
        const isUnderWay = queries.isFetching({ queryKey }) > 0;
        await queries.invalidateQueries({ queryKey }, { cancelRefetch: false });
        if (isUnderWay) void refresh();
      },
      executionId ? PAUSE_FOR_ONE : PAUSE_FOR_ALL,
    );
    let source: EventSource;
    let timer: number | undefined;

    function connect() {
      source = new EventSource(`/api/v1/events?${new URLSearchParams(executionId ? { executionId } : {})}`);
      source.addEventListener("executions", refresh);
      source.addEventListener("ready", () => {
        setConnected(true);
        void refresh();
      });
      source.onerror = () => {
        source.close();
        setConnected(false);
        void queries.invalidateQueries(meQuery);
        timer = window.setTimeout(connect, RECONNECT_AFTER);
      };
    }

    connect();
    return () => {
      source.close();
      clearTimeout(timer);
    };
  }, [queries, executionId, isHidden]);

  return isConnected;
}

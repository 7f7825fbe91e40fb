import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "../api/client";
import { usePaged } from "../api/paged";

const COUNT_INTERVAL = 20_000;

const fetchWaits = (after?: string) =>
  unwrap(api.GET("/api/v1/inbox/waits", { params: { query: { after } } }));
const fetchHeld = (after?: string) =>
  unwrap(api.GET("/api/v1/inbox/holds", { params: { query: { after } } }));
const fetchTodos = (after?: string) =>
  unwrap(api.GET("/api/v1/inbox/todos", { params: { query: { after } } }));
const fetchNotifications = (before?: string) =>
  unwrap(api.GET("/api/v1/inbox/notifications", { params: { query: { before } } }));

export const useWaits = () => usePaged(["live", "waits"], fetchWaits);
export const useHeld = () => usePaged(["live", "held"], fetchHeld);
export const useTodos = () => usePaged(["live", "todos"], fetchTodos);
export const useNotifications = () => usePaged(["live", "notifications"], fetchNotifications);

/** What waits for this user: answers that they can give, held failures, and to-dos that are theirs or nobody's. */
export function useInboxCount(): number {
  const count = useQuery({
    queryKey: ["live", "inbox count"],
    async queryFn() {
      const [waits, held, todos] = await Promise.all([fetchWaits(), fetchHeld(), fetchTodos()]);
      return (
        waits.items.length +
        held.items.length +
        todos.items.filter((todo) => todo.mine || (todo.mayComplete && !todo.assignee)).length
      );
    },
    refetchInterval: COUNT_INTERVAL,
  });
  return count.data ?? 0;
}

import { useMutation, useQueryClient } from "@tanstack/react-query";
import { messageOf, toast } from "../ui";

/** A change that needs no dialog. Text that `act` returns becomes a toast, as does a refusal. */
export function useAction<Given = void>(act: (given: Given) => Promise<unknown>) {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: act,
    onSuccess: (news) => typeof news === "string" && toast(news),
    onError: (error) => toast(messageOf(error), "danger"),
    onSettled: () => queries.invalidateQueries(),
  });
}

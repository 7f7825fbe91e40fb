import { useQuery } from "@tanstack/react-query";
import { api, unwrap, type Schemas } from "../api/client";

export type FlowSummary = Schemas["FlowSummary"];

export function useFlows() {
  return useQuery({
    queryKey: ["flows"],
    async queryFn() {
      const flows: FlowSummary[] = [];
      let cursor: string | null = null;
      do {
        const page: Schemas["FlowPage"] = await unwrap(
          api.GET("/api/v1/flows", { params: { query: { cursor, limit: 1000 } } }),
        );
        flows.push(...page.items);
        cursor = page.next;
      } while (cursor);
      return flows;
    },
  });
}

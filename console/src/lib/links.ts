const segment = encodeURIComponent;

export const executionPath = (id: string, run?: number) =>
  `/executions/${segment(id)}${run ? `?run=${run}` : ""}`;
export const flowPath = (namespace: string, id: string) => `/flows/${segment(namespace)}/${segment(id)}`;
export const activityPath = (filters: Record<string, string>) => `/activity?${new URLSearchParams(filters)}`;

import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, ApiError, unwrap, type Schemas } from "./client";
import { allows, type Role } from "./roles";

/** Null while nobody is signed in. */
export const meQuery = queryOptions({
  queryKey: ["me"],
  queryFn: () =>
    unwrap(api.GET("/api/v1/me")).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 401) return null;
      throw error;
    }),
  staleTime: 60_000,
});

const NOBODY: Schemas["Me"] = { name: "", email: null, grants: [], shouldSetPassword: false };

export const useMe = () => useQuery(meQuery).data ?? NOBODY;

/** Without a namespace, whether the role is granted in any; with "", whether it is granted in all. */
export function useMay() {
  const { grants } = useMe();
  return (role: Role, namespace?: string) => grants.some((grant) => allows(grant, role, namespace));
}

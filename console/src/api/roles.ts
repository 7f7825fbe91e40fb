import type { Schemas } from "./client";

export type Grant = Schemas["Grant"];
export type Role = Grant["role"];

/** Each may do all that those before it may. */
export const ROLES: Role[] = ["viewer", "operator", "editor", "admin"];

/** The server decides. This only keeps buttons that it would refuse off the page. */
export function allows(grant: Grant, role: Role, namespace?: string): boolean {
  const covers =
    namespace === undefined || !grant.namespace || `${namespace}.`.startsWith(`${grant.namespace}.`);
  return covers && ROLES.indexOf(grant.role) >= ROLES.indexOf(role);
}

export const describeGrant = ({ role, namespace }: Grant) => (namespace ? `${role} in ${namespace}` : role);

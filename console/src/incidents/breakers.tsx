import type { Schemas } from "../api/client";
import { Badge, Time } from "../ui";

export type Dependency = Schemas["DependencyStatus"];

export const BREAKER_STATES = {
  CLOSED: <Badge tone="success">Closed</Badge>,
  OPEN: <Badge tone="danger">Open</Badge>,
  TRIPPED: <Badge tone="danger">Tripped</Badge>,
  PROBING: <Badge tone="warning">Probing</Badge>,
  RECOVERING: <Badge tone="warning">Recovering</Badge>,
};

/** It stops calls, or a Retry-After does. */
export const isBlocking = ({ state, heldUntil }: Dependency) =>
  Boolean(heldUntil) || !["CLOSED", "RECOVERING"].includes(state);

export function Calls({ trippedBy, probeAt, heldUntil, callsUnderWay }: Dependency) {
  const next = heldUntil && heldUntil > (probeAt ?? "") ? heldUntil : probeAt;
  if (trippedBy) return `Stopped by ${trippedBy}`;
  if (!next) return `${callsUnderWay} under way`;
  return (
    <span>
      {probeAt ? "Probe due" : "Retry-After ends"} <Time at={next} />
    </span>
  );
}

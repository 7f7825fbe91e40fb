import {
  Ban,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CirclePlay,
  CircleX,
  Clock,
  OctagonX,
  RotateCw,
  SkipForward,
  TriangleAlert,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger" | "waiting";

interface Look {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

/** Each state has a word and a shape, so that none depends on its colour. */
const LOOKS: Record<string, Look> = {
  CREATED: { label: "Created", tone: "neutral", icon: Clock },
  QUEUED: { label: "Queued", tone: "neutral", icon: Clock },
  RESTARTED: { label: "Restarted", tone: "accent", icon: RotateCw },
  RUNNING: { label: "Running", tone: "accent", icon: CirclePlay },
  RETRYING: { label: "Retrying", tone: "warning", icon: RotateCw },
  PAUSED: { label: "Paused", tone: "waiting", icon: CirclePause },
  KILLING: { label: "Killing", tone: "neutral", icon: OctagonX },
  SUCCESS: { label: "Success", tone: "success", icon: CircleCheck },
  WARNING: { label: "Warning", tone: "warning", icon: TriangleAlert },
  FAILED: { label: "Failed", tone: "danger", icon: CircleX },
  KILLED: { label: "Killed", tone: "neutral", icon: OctagonX },
  CANCELLED: { label: "Cancelled", tone: "neutral", icon: Ban },
  RETRIED: { label: "Retried", tone: "neutral", icon: RotateCw },
  SKIPPED: { label: "Skipped", tone: "neutral", icon: SkipForward },
  NOT_RUN: { label: "Not run", tone: "neutral", icon: CircleDashed },
};

export function lookOf(state: string): Look {
  return LOOKS[state] ?? { label: state, tone: "neutral", icon: CircleDashed };
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: string }) {
  const { label, tone, icon: Icon } = lookOf(state);
  return (
    <Badge tone={tone}>
      <Icon size={12} />
      {label}
    </Badge>
  );
}

export function StateIcon({ state, size = 14 }: { state: string; size?: number }) {
  const { label, tone, icon: Icon } = lookOf(state);
  return <Icon size={size} className="state-icon" data-tone={tone} role="img" aria-label={label} />;
}

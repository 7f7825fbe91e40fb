import { CircleAlert, Info, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button";
import type { Tone } from "./StateBadge";

interface EmptyProps {
  title: string;
  icon?: LucideIcon;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ title, icon: Icon, action, children }: EmptyProps) {
  return (
    <div className="placeholder">
      {Icon && <Icon size={22} strokeWidth={1.5} />}
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading({ what = "" }: { what?: string }) {
  return (
    <div className="placeholder" role="status">
      <LoaderCircle size={18} className="spin" />
      {`Loading ${what}`.trim()}…
    </div>
  );
}

/** The server's messages are written to follow a colon; on a page they stand alone. */
export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}

export function ErrorState({ error, onRetry }: { error: unknown; onRetry?(): void }) {
  return (
    <div className="placeholder" role="alert">
      <CircleAlert size={22} strokeWidth={1.5} />
      <strong>This could not be loaded</strong>
      <p>{messageOf(error)}</p>
      {onRetry && <Button onClick={() => onRetry()}>Try again</Button>}
    </div>
  );
}

export function Notice({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  const Icon = tone === "danger" || tone === "warning" ? CircleAlert : Info;
  return (
    <div className="notice" data-tone={tone} role={tone === "danger" ? "alert" : undefined}>
      <Icon size={15} />
      <div className="grow">{children}</div>
    </div>
  );
}

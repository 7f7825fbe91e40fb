import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../lib/format";
import { Button, messageOf } from "../ui";
import type { Finding } from "./server";

const KEYS = [
  ["↑↓←→", "walk"],
  ["A", "add"],
  ["C", "connect"],
  ["E", "error link"],
  ["M", "move"],
  ["S", "shield"],
  ["/", "find"],
];

interface Props {
  /** Nothing until the server has answered. */
  findings?: Finding[];
  error: unknown;
  showKeys: boolean;
  onShow(finding: Finding): void;
  children: ReactNode;
}

export function StatusBar({ findings, error, showKeys, onShow, children }: Props) {
  const [open, setOpen] = useState(false);
  const errors = findings?.filter(({ severity }) => severity === "error").length ?? 0;
  const warnings = (findings?.length ?? 0) - errors;
  const summary = [errors && plural(errors, "problem"), warnings && plural(warnings, "warning")]
    .filter(Boolean)
    .join(", ");
  const row = (finding: Finding, at: number) => (
    <button key={at} type="button" className="finding row" onClick={() => onShow(finding)}>
      <span className="muted">Line {finding.line}</span>
      <span className={open ? undefined : "truncate"}>{messageOf(finding.message)}</span>
    </button>
  );
  return (
    <footer className="editor-status">
      {open && summary && <div className="findings">{findings?.map(row)}</div>}
      <div className="row">
        <div
          className="row grow"
          role="status"
          aria-label="Problems"
          data-tone={errors || error ? "danger" : warnings ? "warning" : "success"}
        >
          {error ? (
            <span className="verdict row">
              <CircleAlert size={14} /> Not checked: {messageOf(error)}
            </span>
          ) : summary ? (
            <>
              <Button
                variant="ghost"
                small
                className="verdict"
                icon={errors ? CircleAlert : TriangleAlert}
                aria-expanded={open}
                onClick={() => setOpen(!open)}
              >
                {summary}
              </Button>
              {!open && findings?.slice(0, 1).map(row)}
            </>
          ) : (
            findings && (
              <span className="verdict row">
                <CircleCheck size={14} /> No problems
              </span>
            )
          )}
        </div>
        {children}
        {showKeys && (
          <p className="keys muted">
            {KEYS.map(([key, meaning]) => (
              <span key={key}>
                <kbd>{key}</kbd> {meaning}
              </span>
            ))}
          </p>
        )}
      </div>
    </footer>
  );
}

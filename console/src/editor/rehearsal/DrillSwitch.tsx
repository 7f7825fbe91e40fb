import { Stethoscope } from "lucide-react";
import type { Schemas } from "../../api/client";
import { plural } from "../../lib/format";
import { Button, messageOf } from "../../ui";

interface Props {
  isOn: boolean;
  isBusy?: boolean;
  report?: Schemas["Drill"];
  error: unknown;
  setOn(isOn: boolean): void;
}

function summaryOf({ trials, findings, notes }: Schemas["Drill"]): string {
  const accepted = findings.filter((finding) => finding.accepted).length;
  const open = findings.length - accepted;
  return [
    `${plural(trials.length, "failure")} tried: ${open ? plural(open, "finding") : "clean"}`,
    accepted && `${accepted} accepted`,
    notes.length && plural(notes.length, "note"),
  ]
    .filter(Boolean)
    .join(", ");
}

export function DrillSwitch({ isOn, isBusy, report, error, setOn }: Props) {
  const outcome = error ? messageOf(error) : isBusy || !report ? "Drilling…" : summaryOf(report);
  const notes = report?.notes.map(({ taskId, message }) => `${taskId ?? ""} ${message}`.trim()) ?? [];
  return (
    <div className="drill row">
      <span
        className="muted truncate"
        role="status"
        aria-label="Drill"
        title={[outcome, ...notes].join("\n")}
      >
        {isOn && outcome}
      </span>
      <Button
        variant="ghost"
        small
        icon={Stethoscope}
        aria-pressed={isOn}
        title="Rehearse every task with every failure that it can have"
        onClick={() => setOn(!isOn)}
      >
        Drill
      </Button>
    </div>
  );
}

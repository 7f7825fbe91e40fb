import { useState } from "react";
import { Button, Field, messageOf, Notice } from "../../ui";
import { useEditor } from "../context";
import { TextInput } from "../drawer/inputs";
import { setValue } from "../model/edit";
import { failuresOf, type Flaw, FLAWS, taskOf } from "./findings";

/** What the drill found at a task, the failures that show it, and a way to accept it. */
export function FlawNotice({ flaw }: { flaw: Flaw }) {
  const { commands, readOnly, rehearse } = useEditor();
  const [isAccepting, setAccepting] = useState(false);
  const title = <strong>{FLAWS[flaw.kind]}.</strong>;
  if (flaw.accepted)
    return (
      <Notice>
        {title} Accepted: {flaw.accepted}
      </Notice>
    );

  const failures = flaw.causes.map(failuresOf).find(Boolean);
  const accept = (reason: string) =>
    reason.trim() && commands.edit(setValue(taskOf(flaw), ["accepted", flaw.kind], reason.trim()));
  return (
    <Notice tone="warning">
      <p>
        {title} {messageOf(flaw.message)}.
      </p>
      <div className="row wrap">
        {failures && (
          <Button small onClick={() => rehearse(failures)}>
            Show the path
          </Button>
        )}
        <Button
          small
          disabled={readOnly}
          aria-expanded={isAccepting}
          onClick={() => setAccepting(!isAccepting)}
        >
          Accept…
        </Button>
      </div>
      {isAccepting && (
        <Field label="Why is this acceptable?" hint="Press Enter to write it into the flow.">
          <TextInput value="" autoFocus onlyWhenDone onCommit={accept} />
        </Field>
      )}
    </Notice>
  );
}

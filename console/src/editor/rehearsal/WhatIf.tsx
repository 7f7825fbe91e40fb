import { Route } from "lucide-react";
import { useId } from "react";
import { fieldsOf } from "../../lib/forms";
import { Button, Field } from "../../ui";
import { useEditor } from "../context";
import { Section } from "../drawer/inputs";
import { asList, codesOf } from "../model/data";
import { strategiesOf } from "../model/failure";
import type { Task } from "../model/outline";

const USUAL_CODES = ["HTTP_503", "HTTP_429", "HTTP_400", "TIMEOUT", "NETWORK_DROPPED", "INTERRUPTED"];

/** The codes that its own error links and strategies name; classes and patterns are not codes. */
const namedCodes = (task: Task) =>
  [...asList(task.data.onError), ...strategiesOf(task)]
    .flatMap(codesOf)
    .filter((code) => /^[^a-z*]+$/.test(code));

export function WhatIf({ task }: { task: Task }) {
  const { failures, rehearse } = useEditor();
  const id = useId();
  const codes = [...new Set([...namedCodes(task), ...USUAL_CODES])];
  const shown = failures?.find((failure) => failure.task === task.id);
  return (
    <Section title="What if this fails?">
      <p className="muted">A rehearsal on a virtual clock. Nothing outside is called.</p>
      <form
        className="what-if trial"
        onSubmit={(event) => {
          event.preventDefault();
          const field = fieldsOf(event.currentTarget);
          const code = field("code").trim() || (codes[0] ?? "");
          rehearse([{ task: task.id, code, times: Number(field("times")) || undefined }]);
        }}
      >
        <Field label="With the code">
          <input name="code" list={id} defaultValue={shown?.code} placeholder={codes[0]} autoComplete="off" />
        </Field>
        <Field label="Times">
          <input name="times" type="number" min={1} defaultValue={shown?.times ?? ""} placeholder="Always" />
        </Field>
        <Button type="submit" icon={Route}>
          Rehearse
        </Button>
        <datalist id={id}>
          {codes.map((code) => (
            <option key={code} value={code} />
          ))}
        </datalist>
      </form>
    </Section>
  );
}

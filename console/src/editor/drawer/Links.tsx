/** An error link or an edge, as it is edited from the canvas and from the drawer. */

import { Trash2 } from "lucide-react";
import { Button, Field, Notice } from "../../ui";
import { useEditor } from "../context";
import { asData, asList, asText, codesOf, targetOf } from "../model/data";
import { bypass, predecessorsOf, setCondition } from "../model/edges";
import type { Task } from "../model/outline";
import { Codes, TextInput } from "./inputs";
import { Disclosure, SchemaFields } from "./SchemaFields";
import { useKeys } from "./useKeys";

export function destinationOf(link: unknown): string {
  const ids = asList(asData(link).tasks).map((task) => asText(asData(task).id));
  if (targetOf(link)) return `Goes to '${targetOf(link)}', instead of the normal path.`;
  return ids.length ? `Runs '${ids.join("', '")}', then carries on.` : "Carries on along the normal path.";
}

export function ErrorLink({ task, index, onRemoved }: { task: Task; index: number; onRemoved?(): void }) {
  const { commands, outline, schema, validation } = useEditor();
  const set = useKeys(task.key, ["onError", index]);
  const link = asData(asList(task.data.onError)[index]);
  const target = outline.tasks.get(targetOf(link));
  const problems = (validation?.findings ?? [])
    .filter((finding) => finding.task === task.key && finding.message.includes("error links"))
    .map((finding) => finding.message);
  return (
    <div className="inset stack" role="group" aria-label={`Error link ${index + 1}`}>
      <Button
        className="corner"
        variant="ghost"
        small
        icon={Trash2}
        aria-label={`Remove error link ${index + 1}`}
        onClick={() => commands.unlink({ from: task.key, index }).then(onRemoved)}
      />
      <Codes codes={codesOf(link)} problems={problems} onChange={(codes) => set("codes", codes)} />
      <p>{destinationOf(link)}</p>
      {target && predecessorsOf(target).length > 0 && (
        <Notice tone="warning">
          <p>
            <strong>{target.id}</strong> is on the normal path too, so it also runs when nothing fails.
          </p>
          <Button small onClick={() => commands.edit(bypass(target.key))}>
            Run it only on error
          </Button>
        </Notice>
      )}
      <Disclosure title="Stand-in outputs" open={link.outputs !== undefined}>
        <SchemaFields schema={schema.$defs?.Link ?? {}} names={["outputs"]} data={link} onChange={set} />
      </Disclosure>
    </div>
  );
}

export function Edge({ task, to }: { task: Task; to: string }) {
  const { commands } = useEditor();
  const edge = asList(task.data.next).find((each) => targetOf(each) === to);
  return (
    <>
      {task.lane?.kind === "graph" && (
        <Field label="Only when" hint="An expression. Without one, the edge is always taken.">
          <TextInput
            value={asText(asData(edge).when)}
            placeholder={`{{ outputs.${task.id}.code == 200 }}`}
            onCommit={(when) => commands.edit(setCondition(task.key, to, when), `${task.key} ${to}`)}
          />
        </Field>
      )}
      <div>
        <Button
          icon={Trash2}
          onClick={() =>
            commands.unlink({ from: task.key, to }).then(() => commands.select({ task: task.key }))
          }
        >
          Remove edge
        </Button>
      </div>
    </>
  );
}

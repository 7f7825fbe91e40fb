/** The outside systems that a flow declares, and the one that a task calls. */

import { Trash2 } from "lucide-react";
import { Button, Field } from "../../ui";
import { useEditor } from "../context";
import { asData, asText, isData } from "../model/data";
import { declareDependency, removeDependency } from "../model/dependencies";
import { all, setValue } from "../model/edit";
import { FLOW, type Task } from "../model/outline";
import { schemasAt } from "../model/schema";
import { Check, Section, TextInput } from "./inputs";
import { namesOf, SchemaFields } from "./SchemaFields";
import { useKeys } from "./useKeys";

const useDeclared = () => asData(useEditor().outline.flow.data.dependencies);

/** With a `task`, that task is made to call it. */
function NewDependency({ task }: { task?: Task }) {
  const { commands } = useEditor();
  function add(typed: string) {
    const name = typed.trim();
    const calls = task ? [setValue(task.key, ["dependency"], name)] : [];
    if (name) void commands.edit(all(declareDependency(name), ...calls));
  }
  return (
    <Field label="New dependency" hint="The system's name, such as crm. Press Enter to add it.">
      <TextInput value="" onlyWhenDone onCommit={add} />
    </Field>
  );
}

export function FlowDependencies() {
  const { commands } = useEditor();
  return (
    <Section title="Dependencies">
      <p className="muted">Limits on the calls to an outside system, shared by name across the namespace.</p>
      {Object.keys(useDeclared()).map((name) => (
        <div key={name} className="inset stack" role="group" aria-label={name}>
          <h4 className="mono truncate">{name}</h4>
          <Button
            className="corner"
            variant="ghost"
            small
            icon={Trash2}
            aria-label={`Remove the dependency ${name}`}
            onClick={() => commands.edit(removeDependency(name))}
          />
          <Limits name={name} />
        </div>
      ))}
      <NewDependency />
    </Section>
  );
}

function Limits({ name }: { name: string }) {
  const { schema: root, outline } = useEditor();
  const path = ["dependencies", name];
  const data = asData(useDeclared()[name]);
  const set = useKeys(FLOW, path);
  const setInBreaker = useKeys(FLOW, [...path, "breaker"]);
  const [limits = {}] = schemasAt(root, outline.flow.data, path);
  const [breaker = {}] = schemasAt(root, outline.flow.data, [...path, "breaker"]);
  return (
    <>
      <Check
        label="Circuit breaker"
        hint={breaker.description}
        checked={isData(data.breaker)}
        onChange={(on) => set("breaker", on ? {} : undefined)}
      />
      {isData(data.breaker) && (
        <SchemaFields schema={breaker} names={namesOf(breaker)} data={data.breaker} onChange={setInBreaker} />
      )}
      <SchemaFields
        schema={limits}
        names={namesOf(limits).filter((key) => key !== "breaker")}
        data={data}
        onChange={set}
      />
    </>
  );
}

export function TaskDependency({ task }: { task: Task }) {
  const set = useKeys(task.key);
  const chosen = asText(task.data.dependency);
  const names = [...new Set([...Object.keys(useDeclared()), chosen])].filter(Boolean);
  return (
    <Section title="Dependency">
      {names.length > 0 && (
        <Field label="It calls" hint="Its breaker and limits are under the flow's own Error handling.">
          <select value={chosen} onChange={({ target }) => set("dependency", target.value || undefined)}>
            <option value="">None</option>
            {names.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
      )}
      {!chosen && <NewDependency task={task} />}
    </Section>
  );
}

import { Plus, Trash2 } from "lucide-react";

import { Button, Field } from "../../ui";
import { useEditor } from "../context";
import { asData } from "../model/data";
import { successorsOf } from "../model/edges";
import { setValue } from "../model/edit";
import { FLOW, isBeside, type Task } from "../model/outline";
import type { Schema } from "../model/schema";
import { placeIn } from "../model/structure";
import { Section, TextInput } from "./inputs";
import { Mapper } from "./Mapper";
import { described, Form, namesOf } from "./SchemaFields";
import { useKeys } from "./useKeys";

/** Keys that have a control of their own, here or in another tab. */
const ELSEWHERE = new Set(
  "id type next outputMapper errorMapper retry timeout onError allowFailure hold dependency dependencies skippable cases listeners revision extend".split(
    " ",
  ),
);
const FLOW_FIRST = ["namespace", "description", "inputs", "triggers"];

export function Configure({ task, schema }: { task: Task; schema: Schema }) {
  const { commands } = useEditor();
  const set = useKeys(task.key);
  const isLane = (name: string) => task.lanes.some((lane) => lane.keys[0] === name);
  const names = namesOf(schema).filter((name) => !ELSEWHERE.has(name) && !isLane(name));
  return (
    <>
      <div className="drawer-section stack">
        {task.key !== FLOW && <p className="muted">{described(schema.description)}</p>}
        <Field label="ID">
          <TextInput
            value={task.id}
            onlyWhenDone
            onCommit={(id) => id.trim() && commands.rename(task.key, id.trim())}
          />
        </Field>
        <Form
          schema={schema}
          names={names}
          data={task.data}
          leading={task.key === FLOW ? FLOW_FIRST : undefined}
          onChange={set}
        />
      </div>
      {task.type === "Switch" && <Cases task={task} />}
      <Branches task={task} />
      <Edges task={task} />
      {schema.properties?.outputMapper && <Mapper task={task} name="outputMapper" />}
    </>
  );
}

function Cases({ task }: { task: Task }) {
  const { commands } = useEditor();
  const cases = asData(task.data.cases);
  const change = (name: string, value: unknown) => commands.edit(setValue(task.key, ["cases", name], value));
  return (
    <Section title="Cases">
      {Object.keys(cases).map((name) => (
        <div key={name} className="row">
          <code className="grow truncate">{name}</code>
          <Button
            variant="ghost"
            small
            icon={Trash2}
            aria-label={`Delete the case ${name}`}
            onClick={() => change(name, undefined)}
          />
        </div>
      ))}
      <Field label="New case" hint="The value to match. Press Enter to add it.">
        <TextInput
          value=""
          onlyWhenDone
          onCommit={(name) => name && !Object.hasOwn(cases, name) && change(name, [])}
        />
      </Field>
    </Section>
  );
}

function Branches({ task }: { task: Task }) {
  const { commands } = useEditor();
  const lanes = task.lanes.filter(
    (lane) => !isBeside(lane) && !(lane.kind === "single" && lane.tasks.length),
  );
  if (!lanes.length) return null;
  return (
    <Section title="Add a task to">
      <div className="row wrap">
        {lanes.map((lane) => (
          <Button
            key={lane.keys.join()}
            small
            icon={Plus}
            onClick={() => commands.ask({ ask: "type", destination: placeIn(lane) })}
          >
            {lane.label || (lane.kind === "single" ? "Shielded action" : "Tasks")}
          </Button>
        ))}
      </div>
    </Section>
  );
}

function Edges({ task }: { task: Task }) {
  const { commands } = useEditor();
  const targets = successorsOf(task);
  if (!targets.length) return null;
  return (
    <Section title="Leads to">
      <div className="row wrap">
        {targets.map((to) => (
          <Button
            key={to}
            small
            aria-label={`Edit the edge to ${to}`}
            onClick={() => commands.select({ link: { from: task.key, to } })}
          >
            {to}
          </Button>
        ))}
      </div>
    </Section>
  );
}

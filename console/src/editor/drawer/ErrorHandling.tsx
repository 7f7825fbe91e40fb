/** The failure chain of a task, in the order in which it applies. */

import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Button, Notice } from "../../ui";
import { useEditor } from "../context";
import { asData, asList, isData } from "../model/data";
import { FLOW, isEnding, isShielded, type Lane, type Task } from "../model/outline";
import { resolve, type Schema } from "../model/schema";
import { placeIn } from "../model/structure";
import { FlowDependencies, TaskDependency } from "./Dependencies";
import { Check, DataField, Section } from "./inputs";
import { ErrorLink } from "./Links";
import { Mapper } from "./Mapper";
import { Retries } from "./Retries";
import { described, SchemaFields } from "./SchemaFields";
import { useKeys } from "./useKeys";

export function LeftToShield({ task }: { task: Task }) {
  const { commands } = useEditor();
  const shield = task.lane?.owner;
  return (
    <div className="drawer-section">
      <Notice>
        <p>The Shield around this task does its retries, and runs its Error branch if they fail.</p>
        <Button small onClick={() => shield && commands.select({ task: shield.key })}>
          Open {shield?.id}
        </Button>
      </Notice>
    </div>
  );
}

export const mayRetry = (task: Task, schema: Schema): boolean =>
  Boolean(task.data.retry) || (!isShielded(task) && !isEnding(task) && schema["x-category"] !== "wait");

export function ErrorHandling({ task, schema }: { task: Task; schema: Schema }) {
  const set = useKeys(task.key);
  const fields = { schema, data: task.data, onChange: set };
  const hasOwnErrors = Boolean(schema.properties?.errorMapper);
  if (task.key === FLOW) {
    return (
      <>
        <Retries task={task} inherited />
        <div className="drawer-section">
          <SchemaFields {...fields} names={["hold"]} />
        </div>
        <FlowDependencies />
      </>
    );
  }
  if (isEnding(task))
    return (
      <p className="drawer-section muted">This task ends the execution, so it has no failure to handle.</p>
    );
  return (
    <>
      {hasOwnErrors && <Mapper task={task} name="errorMapper" />}
      {mayRetry(task, schema) && <Retries task={task} inherited={!hasOwnErrors} />}
      <div className="drawer-section">
        <SchemaFields {...fields} names={["timeout"]} />
      </div>
      {isShielded(task) && !task.data.onError && !task.data.allowFailure && !task.data.hold ? (
        <LeftToShield task={task} />
      ) : (
        <ErrorLinks task={task}>
          <SchemaFields {...fields} names={["allowFailure", "hold"]} />
        </ErrorLinks>
      )}
      <Skip task={task} />
      {schema.properties?.dependency && <TaskDependency task={task} />}
      {task.lanes.map(
        (lane) => lane.role === "aside" && <Aside key={lane.label} lane={lane} schema={schema} />,
      )}
    </>
  );
}

function ErrorLinks({ task, children }: { task: Task; children: ReactNode }) {
  const { commands } = useEditor();
  const links = asList(task.data.onError);
  const add = (
    <Button
      small
      icon={Plus}
      aria-label="Add error link"
      onClick={() => commands.ask({ ask: "recovery", task: task.key })}
    >
      Add
    </Button>
  );
  return (
    <Section title="Error links" action={add}>
      {!links.length && <p className="muted">Where a failure goes once no retry remains.</p>}
      {links.map((_, index) => (
        <ErrorLink key={index} task={task} index={index} />
      ))}
      {children}
    </Section>
  );
}

/** `verify` or `undo`. Their tasks are on the canvas. */
function Aside({ lane, schema }: { lane: Lane; schema: Schema }) {
  const { commands, schema: root } = useEditor();
  const { owner, label, kind, tasks } = lane;
  const name = String(lane.keys[0]);
  const set = useKeys(owner.key, [name]);
  const property = schema.properties?.[name] ?? {};
  const add = (kind === "list" || !tasks.length) && (
    <Button
      small
      icon={Plus}
      aria-label={`Add a task to ${name}`}
      onClick={() => commands.ask({ ask: "type", destination: placeIn(lane) })}
    >
      Add
    </Button>
  );
  const settings = owner.data[name];
  return (
    <Section title={label} action={add}>
      <p className="muted">{described(property.description)}</p>
      {isData(settings) && (
        <SchemaFields schema={resolve(root, property)} names={["happened"]} data={settings} onChange={set} />
      )}
    </Section>
  );
}

const STARTER_SCHEMA = { type: "object", required: ["id"], properties: { id: { type: "string" } } };

function Skip({ task }: { task: Task }) {
  const set = useKeys(task.key);
  const { skippable } = task.data;
  return (
    <Section title="Skip">
      <Check
        label="An operator may skip it"
        hint="Once the execution has failed here, it can go on without this task."
        checked={Boolean(skippable)}
        onChange={(on) => set("skippable", on || undefined)}
      />
      {Boolean(skippable) && (
        <Check
          label="They must supply its output"
          hint="In a form made from a JSON Schema, for later tasks to use."
          checked={isData(skippable)}
          onChange={(on) => set("skippable", on ? { outputSchema: STARTER_SCHEMA } : true)}
        />
      )}
      {isData(skippable) && (
        <DataField
          label="Output schema"
          value={asData(skippable).outputSchema}
          onCommit={(outputSchema) => set("skippable", { outputSchema })}
        />
      )}
    </Section>
  );
}

import { Field } from "../../ui";
import { useEditor } from "../context";
import { asData, asList, asText, type Data, targetOf } from "../model/data";
import { all, appendValue, setValue } from "../model/edit";
import {
  changeStrategy,
  continueOnFailure,
  FIRST_RETRY,
  generalLink,
  generalStrategy,
} from "../model/failure";
import { removeStrategy, stopOnFailure, strategiesOf } from "../model/failure";
import { isEnding, isShielded, type Task } from "../model/outline";
import type { Schema } from "../model/schema";
import { WhatIf } from "../rehearsal/WhatIf";
import { useRetryPreview } from "../server";
import { LeftToShield, mayRetry } from "./ErrorHandling";
import { Check, Section, TextInput } from "./inputs";
import { destinationOf } from "./Links";
import { TaskTrial } from "./TaskTrial";

export function TestAndDebug({ task, schema }: { task: Task; schema: Schema }) {
  return (
    <>
      {schema.properties?.errorMapper && <WhatIf task={task} />}
      <TaskTrial task={task} />
      {mayRetry(task, schema) && <RetryOnFail task={task} />}
      {isShielded(task) ? <LeftToShield task={task} /> : !isEnding(task) && <IfItFails task={task} />}
    </>
  );
}

interface AmountProps {
  label: string;
  value?: number;
  most: number;
  onChange(value: number): void;
}

/** A slider with its number. A value that the YAML sets beyond `most` is shown, and kept until changed. */
function Amount({ label, value, most, onChange }: AmountProps) {
  const commit = (typed: string) => typed && onChange(Math.max(0, Math.min(most, Math.round(Number(typed)))));
  const shared = { min: 0, max: most, value: asText(value), onCommit: commit };
  return (
    <div className="amount">
      <Field label={label}>
        <TextInput type="number" {...shared} />
      </Field>
      <TextInput type="range" aria-label={`${label}, from 0 to ${most}`} {...shared} />
    </div>
  );
}

function RetryOnFail({ task }: { task: Task }) {
  const { commands } = useEditor();
  const strategies = strategiesOf(task);
  const index = generalStrategy(task);
  const strategy = strategies[index];
  const others = strategies.length - Number(Boolean(strategy));
  const interval = strategy?.interval ?? strategy?.retryDelay ?? strategy?.minInterval;
  const seconds = useRetryPreview(strategy && { interval, maxRetries: 1 }).data?.schedules[0]?.delays[0]
    ?.shortest;
  const attempts = strategy?.maxAttempts ?? strategy?.maxAttempt;
  const unlimited = strategy?.maxDuration ? undefined : FIRST_RETRY.maxRetries;
  const retries = attempts === undefined ? (strategy?.maxRetries ?? unlimited) : Number(attempts) - 1;
  const change = (changes: Data) =>
    commands.edit(changeStrategy(task.key, index, changes), `${task.key} retry`);

  function toggle(on: boolean) {
    const add = others
      ? appendValue(task.key, ["retry"], { codes: ["*"], ...FIRST_RETRY })
      : setValue(task.key, ["retry"], FIRST_RETRY);
    const general = strategies.flatMap((each, at) =>
      generalStrategy({ ...task, data: { retry: each } }) ? [] : at,
    );
    void commands.edit(on ? add : all(...general.reverse().map((at) => removeStrategy(task.key, at))));
  }

  return (
    <Section title="Retry">
      <Check
        label="Retry on fail"
        hint={others > 0 && "Error handling has strategies for particular codes, which come first."}
        checked={Boolean(strategy)}
        onChange={toggle}
      />
      {strategy && (
        <Amount
          label="Max retries"
          most={10}
          value={retries === undefined ? undefined : Number(retries)}
          onChange={(maxRetries) => change({ maxRetries, maxAttempts: undefined, maxAttempt: undefined })}
        />
      )}
      {strategy && strategy.type !== "random" && (
        <Amount
          label="Seconds between tries"
          most={60}
          value={seconds}
          onChange={(wait) => change({ interval: `${wait}s`, retryDelay: undefined })}
        />
      )}
    </Section>
  );
}

/** Values of the list that no task's id can be. */
const OWN_TASKS = "(tasks)";
const NEW_TASK = "(new)";

function IfItFails({ task }: { task: Task }) {
  const { commands } = useEditor();
  const links = asList(task.data.onError);
  const link = links[generalLink(task)];
  const continues = link !== undefined || task.data.allowFailure === true;
  const hasTasks = asList(asData(link).tasks).length > 0;
  const { kind, tasks = [] } = task.lane ?? {};
  const later =
    kind === "list"
      ? tasks.slice(tasks.indexOf(task) + 1)
      : kind === "graph"
        ? tasks.filter((other) => other !== task)
        : [];

  async function choosePath(path: string) {
    if (path !== NEW_TASK) return commands.editEdges(continueOnFailure(task.key, path || undefined));
    if (link !== undefined) await commands.edit(continueOnFailure(task.key));
    commands.ask({ ask: "type", destination: { recovers: task.key } });
  }

  return (
    <Section title="If this step fails">
      <Check
        radio="if-it-fails"
        label="Stop"
        hint={
          links.length > Number(link !== undefined)
            ? "Except for the codes that its error links name."
            : "The failure ends its block, and the execution."
        }
        checked={!continues}
        onChange={() => commands.edit(stopOnFailure(task.key))}
      />
      <Check
        radio="if-it-fails"
        label="Continue"
        hint="The step stays failed, and the execution goes on."
        checked={continues}
        onChange={() => commands.edit(continueOnFailure(task.key))}
      />
      {continues && (
        <Field label="Error path (optional)" hint={destinationOf(link)}>
          <select
            value={hasTasks ? OWN_TASKS : targetOf(link)}
            onChange={({ target }) => choosePath(target.value)}
          >
            <option value="">None</option>
            {hasTasks && <option value={OWN_TASKS}>Its own recovery tasks</option>}
            {later.map((other) => (
              <option key={other.key}>{other.key}</option>
            ))}
            {!hasTasks && <option value={NEW_TASK}>A new task…</option>}
          </select>
        </Field>
      )}
    </Section>
  );
}

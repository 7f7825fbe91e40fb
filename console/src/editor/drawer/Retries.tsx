import { Plus, Trash2 } from "lucide-react";
import type { Schemas } from "../../api/client";
import { duration, plural } from "../../lib/format";
import { Button, messageOf, Notice } from "../../ui";
import { useEditor } from "../context";
import { codesOf, type Data } from "../model/data";
import { addStrategy, changeStrategy, removeStrategy, strategiesOf } from "../model/failure";
import type { Task } from "../model/outline";
import { useRetryPreview } from "../server";
import { Codes, Section } from "./inputs";
import { Disclosure, SchemaField, SchemaFields, spellingIn } from "./SchemaFields";

const MOST_SHOWN = 12;

export function Retries({ task, inherited }: { task: Task; inherited: boolean }) {
  const { commands } = useEditor();
  const strategies = strategiesOf(task);
  const preview = useRetryPreview(task.data.retry);
  const { problems = [], schedules = [] } = (strategies.length && preview.data) || {};
  const add = (
    <Button
      small
      icon={Plus}
      aria-label="Add retry strategy"
      onClick={() => commands.edit(addStrategy(task.key))}
    >
      Add
    </Button>
  );
  return (
    <Section title="Retry strategies" action={add}>
      <p className="muted">
        {inherited && "The default for the actions inside that have none. "}
        {strategies.length ? "The most specific code wins, wherever it stands." : "There are none yet."}
      </p>
      {strategies.map((strategy, index) => (
        <Strategy key={index} {...{ task, strategy, index, problems }} schedule={schedules[index]} />
      ))}
      {preview.error && <Notice tone="danger">{messageOf(preview.error)}</Notice>}
    </Section>
  );
}

interface StrategyProps {
  task: Task;
  strategy: Data;
  index: number;
  problems: string[];
  schedule?: Schemas["RetrySchedule"];
}

/** The keys that mean nothing to a kind of backoff, and that the server would refuse with it. */
function droppedBy(type: unknown): Data {
  const dropped = {
    random: ["interval", "retryDelay", "delayFactor"],
    exponential: ["minInterval"],
    linear: ["minInterval", "delayFactor"],
  }[String(type)] ?? ["minInterval", "maxInterval", "delayFactor"];
  return Object.fromEntries(dropped.map((name) => [name, undefined]));
}

function Strategy({ task, strategy, index, problems, schedule }: StrategyProps) {
  const { commands, schema: root } = useEditor();
  const schema = root.$defs?.Retry ?? {};
  const change = (changes: Data) =>
    commands.edit(
      changeStrategy(task.key, index, changes),
      [task.key, index, ...Object.keys(changes)].join(),
    );
  const field = (name: string, label: string) => {
    const key = spellingIn(schema, strategy, name);
    const property = { ...schema.properties?.[name], description: undefined };
    const onChange = (value: unknown) => change({ [key]: value, ...(name === "type" && droppedBy(value)) });
    return <SchemaField key={name} {...{ label, onChange }} schema={property} value={strategy[key]} />;
  };
  const countsAll = spellingIn(schema, strategy, "maxAttempts") in strategy;
  const isRandom = strategy.type === "random";
  const more = ["delayFactor", "maxInterval", "maxDuration", "jitter", "warningOnRetry", "behavior"].filter(
    (name) => !(name in droppedBy(strategy.type)) && !(isRandom && name === "maxInterval"),
  );
  return (
    <div className="inset stack" role="group" aria-label={`Strategy ${index + 1}`}>
      <Button
        className="corner"
        variant="ghost"
        small
        icon={Trash2}
        aria-label={`Remove strategy ${index + 1}`}
        onClick={() => commands.edit(removeStrategy(task.key, index))}
      />
      <Codes codes={codesOf(strategy)} problems={problems} onChange={(codes) => change({ codes })} />
      <div className="columns">
        {countsAll ? field("maxAttempts", "Max attempts") : field("maxRetries", "Max retries")}
        {isRandom
          ? [field("minInterval", "From"), field("maxInterval", "To")]
          : field("interval", "Interval")}
        {field("type", "Backoff")}
      </div>
      {schedule && <Schedule {...schedule} />}
      <Disclosure title="More">
        <SchemaFields
          schema={schema}
          names={more}
          data={strategy}
          onChange={(name, value) => change({ [name]: value })}
        />
      </Disclosure>
    </div>
  );
}

function span(shortest: number, longest: number): string {
  const [from, to] = [duration(shortest * 1000), duration(longest * 1000)];
  return from === to ? from : `${from} to ${to}`;
}

function Schedule({ delays, truncated }: Schemas["RetrySchedule"]) {
  if (!delays.length) return <p className="field-hint">These errors are not retried.</p>;
  const total = (end: "shortest" | "longest") => delays.reduce((sum, delay) => sum + delay[end], 0);
  const over = truncated ? "More than " : "";
  return (
    <div className="field" role="group" aria-label="Schedule">
      <ol className="schedule">
        {delays.slice(0, MOST_SHOWN).map(({ shortest, longest }, at) => (
          <li key={at}>{span(shortest, longest)}</li>
        ))}
        {delays.length > MOST_SHOWN && <li>…</li>}
      </ol>
      <p className="field-hint">
        {over}
        {plural(delays.length, "retry", "retries")}, with {over.toLowerCase()}
        {span(total("shortest"), total("longest"))} of waiting in all.
      </p>
    </div>
  );
}

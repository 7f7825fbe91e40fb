import { Plus, Trash2 } from "lucide-react";
import { Button } from "../../ui";
import { useEditor } from "../context";
import { asText, isData } from "../model/data";
import type { Task } from "../model/outline";
import { CodeField, DataField, Section } from "./inputs";
import { MapperTrial } from "./MapperTrial";
import { useKeys } from "./useKeys";

const MAPPERS = {
  errorMapper: {
    title: "Error mapper",
    purpose: "Gives each failure a code of your own, for retries and error links to match.",
    starter: "(error: StepError) => ({\n  code: error.code,\n  message: error.message,\n})\n",
  },
  outputMapper: {
    title: "Output mapper",
    purpose: "Replaces the outputs. Throwing in it fails the attempt.",
    starter: "(output, context) => ({\n  ...output,\n})\n",
  },
};

export function Mapper({ task, name }: { task: Task; name: keyof typeof MAPPERS }) {
  const { files } = useEditor();
  const set = useKeys(task.key);
  const { title, purpose, starter } = MAPPERS[name];
  const mapper = task.data[name];
  const noun = title.toLowerCase();
  if (mapper === undefined) {
    const add = (
      <Button small icon={Plus} aria-label={`Add ${noun}`} onClick={() => set(name, starter)}>
        Add
      </Button>
    );
    return (
      <Section title={title} action={add}>
        <p className="muted">{purpose}</p>
      </Section>
    );
  }
  const remove = (
    <Button
      variant="ghost"
      small
      icon={Trash2}
      aria-label={`Delete ${noun}`}
      onClick={() => set(name, undefined)}
    />
  );
  const runnable = () => {
    if (!isData(mapper)) return asText(mapper);
    return mapper.python ? { python: asText(mapper.python) } : (files[asText(mapper.file)] ?? "");
  };
  return (
    <Section title={title} action={remove}>
      {isData(mapper) ? (
        <DataField label={`${title}'s source`} value={mapper} onCommit={(value) => set(name, value)} />
      ) : (
        <CodeField
          label={`${title} in TypeScript`}
          hint={purpose}
          language="typescript"
          value={asText(mapper)}
          onCommit={(code) => set(name, code)}
        />
      )}
      {name === "errorMapper" && <MapperTrial task={task} mapper={runnable()} />}
    </Section>
  );
}

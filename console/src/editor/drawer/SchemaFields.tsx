/** A form made from a schema. Each field changes its own key, so the YAML around it is left alone. */

import { Plus, Trash2 } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { Button, Field } from "../../ui";
import { useEditor } from "../context";
import { asData, asList, asText, type Data, isData, isScalarValue } from "../model/data";
import { formFor, memberNamed, membersOf, resolve, type Schema } from "../model/schema";
import { Check, CodeField, DataField, TextArea, TextInput } from "./inputs";

const ACRONYMS = /\b(uri|url|sql|json|ttl|api|html|ssl|id|os|kv)\b/gi;

export const labelOf = (name: string): string =>
  name
    .replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replace(ACRONYMS, (word) => word.toUpperCase())
    .replace(/^./, (letter) => letter.toUpperCase());

/** A description, with what it has in backticks as code. */
export const described = (text?: string): ReactNode =>
  text?.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));

export const numberOrText = (text: string) =>
  text.trim() === "" ? undefined : String(Number(text)) === text.trim() ? Number(text) : text;

interface FieldProps {
  label: string;
  schema: Schema;
  value: unknown;
  onChange(value: unknown): void;
}

export function SchemaField({ label, schema, value, onChange }: FieldProps) {
  const { schema: root } = useEditor();
  const form = formFor(root, schema, value);
  const types = [form.type].flat();
  const hint = described(schema.description);
  const language = schema["x-language"];
  const isText = value === undefined || value === null || isScalarValue(value);
  const text = asText(value);
  const fallback = asText(schema.default);

  if (language && isText && types.includes("string")) {
    return (
      <CodeField
        {...{ label, hint, language }}
        value={text}
        onCommit={(code) => onChange(code || undefined)}
      />
    );
  }
  if (form.type === "boolean" && typeof (value ?? false) === "boolean" && schema.default !== undefined) {
    const checked = (value ?? schema.default) === true;
    return (
      <Check
        {...{ label, hint, checked }}
        onChange={(now) => onChange(now === schema.default ? undefined : now)}
      />
    );
  }
  const choices = form.type === "boolean" ? [true, false] : form.enum;
  if (choices && (value === undefined || choices.includes(value))) {
    return (
      <Field label={label} hint={hint}>
        <select
          value={text === fallback ? "" : text}
          onChange={({ target }) => onChange(choices.find((each) => asText(each) === target.value))}
        >
          <option value="">{fallback || "Not set"}</option>
          {choices
            .map(asText)
            .filter((each) => each !== fallback)
            .map((each) => (
              <option key={each}>{each}</option>
            ))}
        </select>
      </Field>
    );
  }
  if (isText && types.includes("string") && !form.examples) {
    return (
      <Field label={label} hint={hint}>
        <TextArea value={text} placeholder={fallback} onCommit={(typed) => onChange(typed || undefined)} />
      </Field>
    );
  }
  if (isText && (types.includes("number") || types.includes("integer"))) {
    const placeholder = fallback || (form.examples && `e.g. ${form.examples[0]}`);
    return (
      <Field label={label} hint={hint}>
        <TextInput
          value={text}
          placeholder={placeholder}
          onCommit={(typed) => onChange(numberOrText(typed))}
        />
      </Field>
    );
  }
  const lines = asList(value);
  const isLines =
    (value === undefined || Array.isArray(value)) &&
    lines.every((line) => isScalarValue(line) && !/\n/.test(`${line}`));
  if (isLines && [form.items?.type].flat().includes("string")) {
    const split = (typed: string) =>
      onChange(typed.trim() ? typed.split("\n").filter((line) => line.trim()) : undefined);
    return (
      <CodeField
        label={label}
        hint={<>{hint} One on each line.</>}
        language={language ?? ""}
        value={lines.join("\n")}
        onCommit={split}
      />
    );
  }
  if (form.properties && (value === undefined || isData(value))) {
    const change = (name: string, part: unknown) => {
      const whole = { ...asData(value), [name]: part };
      onChange(Object.values(whole).some((each) => each !== undefined) ? whole : undefined);
    };
    return (
      <Disclosure title={label} open={value !== undefined}>
        <SchemaFields schema={form} names={namesOf(form)} data={asData(value)} onChange={change} />
      </Disclosure>
    );
  }
  const item = form.items && resolve(root, form.items);
  if (item?.properties && (value === undefined || Array.isArray(value)) && lines.every(isData)) {
    return <Items {...{ label, hint, onChange }} schema={item} items={lines} />;
  }
  const shape = form.type === "object" ? "name: value" : form.type === "array" ? "- item" : undefined;
  const how = shape ? (
    <>
      As YAML: <code>{shape}</code> on each line.
    </>
  ) : (
    "As YAML."
  );
  return (
    <DataField
      label={label}
      hint={
        <>
          {hint} {how}
        </>
      }
      value={value}
      onCommit={onChange}
    />
  );
}

export const namesOf = (schema: Schema): string[] =>
  Object.entries(schema.properties ?? {}).flatMap(([name, property]) =>
    property["x-spelling-of"] ? [] : name,
  );

interface FieldsProps {
  schema: Schema;
  names: string[];
  data: Data;
  onChange(name: string, value: unknown): void;
}

/** The spelling that the flow uses for a key, such as `url` for `uri`. */
export const spellingIn = (schema: Schema, data: Data, name: string): string =>
  Object.keys(data).find((key) => schema.properties?.[key]?.["x-spelling-of"] === name) ?? name;

export function SchemaFields({ schema, names, data, onChange }: FieldsProps) {
  return names.map((name) => {
    const property = schema.properties?.[name];
    const key = spellingIn(schema, data, name);
    const label = labelOf(name) + (schema.required?.includes(name) ? " *" : "");
    return (
      <Fragment key={name}>
        {property && (
          <SchemaField
            label={label}
            schema={property}
            value={data[key]}
            onChange={(value) => onChange(key, value)}
          />
        )}
      </Fragment>
    );
  });
}

/** Keys beyond these are folded away until they are set. */
const FIRST_SHOWN = 4;

/** The keys that matter most, and the rest under "More settings". */
export function Form({ leading, ...props }: FieldsProps & { leading?: string[] }) {
  const { schema, names, data } = props;
  // Chosen once, so that no field jumps while it is being filled in.
  const [first] = useState(() => {
    const required = names.filter((name) => schema.required?.includes(name));
    const own = names.filter((name) => !schema.properties?.[name]?.["x-common"]);
    const usual = [...new Set([...required, ...own])].slice(0, Math.max(FIRST_SHOWN, required.length));
    return [
      ...new Set([...(leading ?? usual), ...names.filter((name) => spellingIn(schema, data, name) in data)]),
    ];
  });
  const rest = names.filter((name) => !first.includes(name));
  return (
    <>
      <SchemaFields {...props} names={first} />
      {rest.length > 0 && (
        <Disclosure title="More settings">
          <SchemaFields {...props} names={rest} />
        </Disclosure>
      )}
    </>
  );
}

interface ItemsProps extends Omit<FieldProps, "value"> {
  hint: ReactNode;
  items: Data[];
}

/** A list of mappings, such as inputs or triggers. Where there are several types, the form is the type's. */
function Items({ label, hint, schema, items, onChange }: ItemsProps) {
  const members = membersOf(useEditor().schema, schema);
  const types = { enum: members.map((member) => member.title) };
  const remove = (at: number) => onChange(items.length > 1 ? items.toSpliced(at, 1) : undefined);
  const add = () => onChange([...items, members[0] ? { type: members[0].title } : {}]);
  return (
    <div className="field" role="group" aria-label={label}>
      <div className="row">
        <span className="caption grow">{label}</span>
        <Button small icon={Plus} aria-label={`Add to ${label}`} onClick={add}>
          Add
        </Button>
      </div>
      {hint && <p className="field-hint">{hint}</p>}
      {items.map((data, at) => {
        const member = memberNamed(members, data.type);
        const form = member ?? schema;
        const names = namesOf(form).filter((name) => !members.length || name !== "type");
        const change = (name: string, value: unknown) => onChange(items.with(at, { ...data, [name]: value }));
        return (
          <div key={`${at} of ${items.length} ${member?.title}`} className="inset stack">
            <Button
              className="corner"
              variant="ghost"
              small
              icon={Trash2}
              aria-label={`Remove item ${at + 1} of ${label}`}
              onClick={() => remove(at)}
            />
            {members.length > 0 && (
              <SchemaField
                label="Type"
                schema={types}
                value={member?.title}
                onChange={(type) => onChange(items.with(at, { id: data.id, type }))}
              />
            )}
            <Form schema={form} names={names} data={data} onChange={change} />
          </div>
        );
      })}
    </div>
  );
}

/** Its content is made only once it is opened: a type may have dozens of keys. */
export function Disclosure({
  title,
  open = false,
  children,
}: {
  title: string;
  open?: boolean;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(open);
  return (
    <details
      className="disclosure"
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>{title}</summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  );
}

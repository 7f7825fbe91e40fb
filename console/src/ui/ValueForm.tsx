import type { FieldProps, WidgetProps } from "@rjsf/utils";
import { useEffect, useMemo, useState, type ComponentProps } from "react";
import { Field } from "./Field";
import { SchemaForm } from "./SchemaForm";
import { layoutFor, parseLoosely, withRequiredFields } from "./valueSchema";

function JsonField({ name, schema, required, formData, fieldPathId, onChange }: FieldProps) {
  const [text, setText] = useState(formData === undefined ? "" : JSON.stringify(formData));
  return (
    <Field
      label={`${schema.title ?? (name || "Value")}${required ? " *" : ""}`}
      hint={[schema.description, schema.type ? `A JSON ${schema.type}.` : "Text or JSON."].join(" ")}
    >
      <textarea
        className="mono"
        rows={schema.type ? 3 : 1}
        spellCheck={false}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          onChange(parseLoosely(target.value), fieldPathId.path);
        }}
      />
    </Field>
  );
}

/** The form's value holds the file's name; the file itself is read from the form element. */
function UploadWidget({ id, name, onChange }: WidgetProps) {
  return (
    <input id={id} name={name} type="file" onChange={({ target }) => onChange(target.files?.[0]?.name)} />
  );
}

const fields = { json: JsonField };
const widgets = { upload: UploadWidget };

/** A form for data that a flow describes: its inputs, the form of a wait, or the output of a skipped task. */
export default function ValueForm(props: ComponentProps<typeof SchemaForm> & { id: string }) {
  const schema = useMemo(() => withRequiredFields(props.schema), [props.schema]);
  const layout = useMemo(() => layoutFor(schema), [schema]);
  // The form is loaded after its dialog has opened and placed the focus.
  useEffect(
    () => document.getElementById(props.id)?.querySelector<HTMLElement>("input, select, textarea")?.focus(),
    [props.id],
  );
  return <SchemaForm {...props} schema={schema} uiSchema={layout} fields={fields} widgets={widgets} />;
}

import Form, { type FormProps } from "@rjsf/core";
import type { IconButtonProps, RJSFSchema } from "@rjsf/utils";
import { ArrowDown, ArrowUp, Plus, Trash2, type LucideIcon } from "lucide-react";
import { useId, type ReactNode } from "react";
import { Button } from "./Button";
import { validator } from "./validator";

interface Props extends Pick<FormProps, "id" | "uiSchema" | "widgets" | "fields" | "templates" | "disabled"> {
  schema: object;
  value: unknown;
  onChange(value: unknown): void;
  /** Called only with a valid value. Submit with a button in `children`, or one with `form={id}`. */
  onSubmit?(value: unknown): void;
  children?: ReactNode;
}

function iconButton(icon: LucideIcon, label: string) {
  return function IconButton({ onClick, disabled }: IconButtonProps) {
    return <Button small icon={icon} aria-label={label} onClick={onClick} disabled={disabled} />;
  };
}

const ButtonTemplates = {
  AddButton: iconButton(Plus, "Add an item"),
  RemoveButton: iconButton(Trash2, "Remove the item"),
  MoveUpButton: iconButton(ArrowUp, "Move up"),
  MoveDownButton: iconButton(ArrowDown, "Move down"),
};

export function SchemaForm({ schema, value, onChange, onSubmit, templates, children, ...rest }: Props) {
  return (
    <Form
      className="schema-form stack"
      idPrefix={useId()}
      schema={schema as RJSFSchema}
      formData={value}
      validator={validator}
      templates={{ ButtonTemplates, ...templates }}
      showErrorList={false}
      noHtml5Validate
      focusOnFirstError
      onError={() => undefined}
      onChange={({ formData }) => onChange(formData)}
      onSubmit={({ formData }) => onSubmit?.(formData)}
      {...rest}
    >
      {children ?? <></>}
    </Form>
  );
}

import { cloneElement, useId, type HTMLAttributes, type ReactElement, type ReactNode } from "react";

interface Props {
  label: string;
  hint?: ReactNode;
  error?: string | null;
  /** One input, select or textarea. */
  children: ReactElement<HTMLAttributes<HTMLElement>>;
}

export function Field({ label, hint, error, children }: Props) {
  const id = useId();
  const note = error || hint;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, {
        id,
        "aria-invalid": !!error,
        "aria-describedby": note ? `${id}note` : undefined,
      })}
      {note && (
        <p
          id={`${id}note`}
          className={error ? "field-error" : "field-hint"}
          role={error ? "alert" : undefined}
        >
          {note}
        </p>
      )}
    </div>
  );
}

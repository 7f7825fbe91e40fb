import { useEffect, useEffectEvent, useState } from "react";

interface Props {
  label: string;
  value: string | undefined;
  onChange(value: string): void;
}

/** Reports what is typed once the typing pauses. */
export function TextFilter({ label, value = "", onChange }: Props) {
  const [draft, setDraft] = useState<string>();
  const report = useEffectEvent(onChange);
  if (draft === value) setDraft(undefined);
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => report(draft), 250);
    return () => clearTimeout(timer);
  }, [draft]);
  return (
    <input
      type="search"
      className="filter"
      aria-label={label}
      placeholder={label}
      value={draft ?? value}
      onChange={({ target }) => setDraft(target.value)}
    />
  );
}

interface ChoiceProps extends Props {
  /** What having no filter is called. */
  any: string;
  /** Values, each with its name. */
  options: (readonly [string, string])[];
}

export function ChoiceFilter({ label, any, options, value = "", onChange }: ChoiceProps) {
  const isUnlisted = value && !options.some(([each]) => each === value);
  return (
    <select
      className="filter"
      aria-label={label}
      value={value}
      data-active={!!value}
      onChange={({ target }) => onChange(target.value)}
    >
      <option value="">{any}</option>
      {isUnlisted && <option>{value}</option>}
      {options.map(([each, name]) => (
        <option key={each} value={each}>
          {name}
        </option>
      ))}
    </select>
  );
}

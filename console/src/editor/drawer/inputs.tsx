/** The drawer's controls. What is typed shows at once, and reaches the flow after a short pause. */

import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { messageOf } from "../../ui";
import { Code } from "../code/Code";
import { useEditor } from "../context";
import { fromYaml, toYaml } from "../model/text";

const PAUSE_MS = 250;

function useTyping(value: string, commit: (text: string) => void, onlyWhenDone = false) {
  const { draft } = useEditor();
  const [typed, setTyped] = useState<string>();
  const waiting = useRef<{ timer?: number; run?(): void; committing?: boolean }>({});
  const flush = () => waiting.current.run?.();

  useEffect(() => {
    const state = waiting.current;
    // After an undo, or an edit from elsewhere, the flow is right and what was typed is not.
    const stop = draft.subscribe(() => state.committing || state.run || setTyped(undefined));
    return () => {
      stop();
      state.run?.();
    };
  }, [draft]);

  return {
    text: typed ?? value,
    type(text: string) {
      const state = waiting.current;
      setTyped(text);
      clearTimeout(state.timer);
      state.run = () => {
        clearTimeout(state.timer);
        state.run = undefined;
        state.committing = true;
        commit(text);
        state.committing = false;
      };
      if (!onlyWhenDone) state.timer = setTimeout(flush, PAUSE_MS);
    },
    flush,
    finish() {
      flush();
      setTyped(undefined);
    },
  };
}

interface TextProps extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  value: string;
  onCommit(text: string): void;
  /** For a name: half of one should not reach the flow. */
  onlyWhenDone?: boolean;
}

export function TextInput({ value, onCommit, onlyWhenDone, ...rest }: TextProps) {
  const { text, type, finish } = useTyping(value, onCommit, onlyWhenDone);
  return (
    <input
      spellCheck={false}
      autoComplete="off"
      {...rest}
      value={text}
      onChange={({ target }) => type(target.value)}
      onBlur={finish}
      onKeyDown={({ key }) => key === "Enter" && finish()}
    />
  );
}

/** One line to begin with; it grows with the text. */
export function TextArea({
  value,
  onCommit,
  ...rest
}: Pick<TextProps, "value" | "onCommit" | "placeholder">) {
  const { text, type, finish } = useTyping(value, onCommit);
  return (
    <textarea
      {...rest}
      rows={1}
      spellCheck={false}
      value={text}
      onChange={({ target }) => type(target.value)}
      onBlur={finish}
    />
  );
}

interface CodeProps<Value> {
  label: string;
  hint?: ReactNode;
  value: Value;
  onCommit(value: Value): void;
}

function Captioned({
  label,
  hint,
  error,
  children,
}: {
  label: string;
  hint?: ReactNode;
  error?: string;
  children: ReactNode;
}) {
  return (
    <div className="field">
      <span className="caption">{label}</span>
      {children}
      {error ? (
        <p className="field-error" role="alert">
          {error}
        </p>
      ) : (
        hint && <p className="field-hint">{hint}</p>
      )}
    </div>
  );
}

export function CodeField({
  label,
  hint,
  language,
  value,
  onCommit,
}: CodeProps<string> & { language: string }) {
  const { readOnly } = useEditor();
  const { text, type, finish } = useTyping(value, onCommit);
  return (
    <Captioned label={label} hint={hint}>
      <Code {...{ label, language, readOnly }} value={text} onChange={type} onBlur={finish} />
    </Captioned>
  );
}

/** Any data, written as YAML. Text that is not YAML yet stays in the box, with the reason. */
export function DataField({ label, hint, value, onCommit }: CodeProps<unknown>) {
  const { readOnly } = useEditor();
  const [error, setError] = useState<string>();
  const { text, type, flush } = useTyping(toYaml(value), (typed) => {
    try {
      onCommit(/^\s*\{[{%]/.test(typed) ? typed.trim() : (fromYaml(typed) ?? undefined));
      setError(undefined);
    } catch (cause) {
      setError(`Not applied: ${messageOf(cause).split(/:?\n/)[0]}`);
    }
  });
  return (
    <Captioned label={label} hint={hint} error={error}>
      <Code {...{ label, readOnly }} language="yaml" value={text} onChange={type} onBlur={flush} />
    </Captioned>
  );
}

interface CheckProps {
  label: string;
  hint?: ReactNode;
  checked: boolean;
  /** The group, for a radio button. */
  radio?: string;
  onChange(checked: boolean): void;
}

export function Check({ label, hint, checked, radio, onChange }: CheckProps) {
  const id = useId();
  return (
    <div className="check">
      <input
        id={id}
        type={radio ? "radio" : "checkbox"}
        name={radio}
        checked={checked}
        aria-describedby={hint ? `${id}hint` : undefined}
        onChange={({ target }) => onChange(target.checked)}
      />
      <label htmlFor={id}>{label}</label>
      {hint && (
        <p id={`${id}hint`} className="field-hint">
          {hint}
        </p>
      )}
    </div>
  );
}

interface CodesProps {
  codes: string[];
  /** The server's objections; a code that one of them quotes is flagged. */
  problems: string[];
  onChange(codes: string[]): void;
}

const COMMON_CODES = [
  "transient",
  "TIMEOUT",
  "HTTP_5*",
  "HTTP_4*",
  "HTTP_429",
  "NETWORK_*",
  "INTERRUPTED",
  "*",
];

export function Codes({ codes, problems, onChange }: CodesProps) {
  const id = useId();
  const [typed, setTyped] = useState("");
  const problemOf = (code: string) => problems.find((problem) => problem.includes(`'${code}' is in two`));
  const problem = codes.map(problemOf).find(Boolean);

  function add() {
    const fresh = typed.split(/[\s,]+/).filter(Boolean);
    // Naming a code is meant to narrow "any error", which would otherwise still take everything.
    if (fresh.length) onChange([...new Set([...codes.filter((code) => code !== "*"), ...fresh])]);
    setTyped("");
  }

  function remove(code: string) {
    const rest = codes.filter((other) => other !== code);
    onChange(rest.length ? rest : ["*"]);
  }

  return (
    <div className="field">
      <label htmlFor={id}>Error codes</label>
      <div className="codes">
        {codes.map((code) => (
          <span key={code} className="badge mono" data-tone={problemOf(code) ? "danger" : "neutral"}>
            {code === "*" ? "* any error" : code}
            {(code !== "*" || codes.length > 1) && (
              <button type="button" aria-label={`Remove ${code}`} onClick={() => remove(code)}>
                <X size={12} />
              </button>
            )}
          </span>
        ))}
        <input
          id={id}
          list={`${id}common`}
          placeholder="Add a code"
          autoComplete="off"
          aria-invalid={Boolean(problem)}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onBlur={add}
          onKeyDown={(event) => {
            if (event.key !== "Enter" && event.key !== ",") return;
            event.preventDefault();
            add();
          }}
        />
        <datalist id={`${id}common`}>
          {COMMON_CODES.map((code) => (
            <option key={code} value={code} />
          ))}
        </datalist>
      </div>
      {problem && (
        <p className="field-error" role="alert">
          {problem}
        </p>
      )}
    </div>
  );
}

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="drawer-section stack" aria-label={title}>
      <div className="row">
        <h3 className="grow">{title}</h3>
        {action}
      </div>
      {children}
    </section>
  );
}

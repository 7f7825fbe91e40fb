import { Copy } from "lucide-react";
import { Fragment, useMemo, useState, type ReactNode } from "react";
import { Button } from "./Button";
import { toast } from "./toasts";

export function CopyButton({ text, what }: { text: string; what: string }) {
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      toast(`Copied ${what}.`);
    } catch {
      toast("The browser allows copying only on HTTPS and localhost. Select the text instead.", "danger");
    }
  }
  return <Button variant="ghost" small icon={Copy} aria-label={`Copy ${what}`} onClick={copy} />;
}

/** Laying out megabytes of text would freeze the page. */
const FIRST_SHOWN = 20_000;

export function Json({ label, value }: { label: string; value: unknown }) {
  const text = useMemo(() => (typeof value === "string" ? value : JSON.stringify(value, null, 2)), [value]);
  const [whole, setWhole] = useState(false);
  const isCut = !whole && text.length > FIRST_SHOWN;
  return (
    <figure className="json">
      <figcaption className="row">
        <span className="grow">{label}</span>
        {isCut && (
          <Button variant="ghost" small onClick={() => setWhole(true)}>
            Show all
          </Button>
        )}
        <CopyButton text={text} what={`the ${label.toLowerCase()}`} />
      </figcaption>
      <pre tabIndex={0}>{isCut ? `${text.slice(0, FIRST_SHOWN)}…` : text}</pre>
    </figure>
  );
}

export function hasContent(value: unknown): boolean {
  return value != null && (typeof value !== "object" || Object.keys(value).length > 0);
}

/** Names beside their values. One without a value is left out. */
export function Facts({ items, inline }: { items: Record<string, ReactNode>; inline?: boolean }) {
  const Pair = inline ? "div" : Fragment;
  return (
    <dl className={inline ? "facts-inline" : "facts"}>
      {Object.entries(items).map(([name, value]) =>
        value || value === 0 ? (
          <Pair key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Pair>
        ) : null,
      )}
    </dl>
  );
}

export function ErrorCode({ code }: { code: string }) {
  return <code className="error-code">{code}</code>;
}

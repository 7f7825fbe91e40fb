import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, type ReactNode } from "react";
import { Button } from "./Button";

interface Props {
  title: string;
  onClose(): void;
  footer?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/** A modal that is open while it is mounted. The browser traps the focus and gives it back. */
export function Dialog({ title, onClose, footer, wide, children }: Props) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input:not([hidden]), select, textarea")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={titleId}
      onCancel={(event) => {
        // A file input fires "cancel" too, and it bubbles.
        if (event.target !== event.currentTarget) return;
        event.preventDefault();
        onClose();
      }}
    >
      <header className="row">
        <h2 id={titleId} className="grow">
          {title}
        </h2>
        <Button variant="ghost" icon={X} aria-label="Close" onClick={onClose} />
      </header>
      <div className="dialog-body stack">{children}</div>
      {footer && <footer className="row wrap">{footer}</footer>}
    </dialog>
  );
}

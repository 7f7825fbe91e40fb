import { useMutation, useQueryClient } from "@tanstack/react-query";
import { lazy, Suspense, useId, useState, type ReactNode } from "react";
import { fieldsOf, uploadsOf, type Upload } from "../lib/forms";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Loading, messageOf, Notice } from "./States";
import { toast } from "./toasts";

const ValueForm = lazy(() => import("./ValueForm"));

interface Props {
  title: string;
  /** The words on the button that does it. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  /** It only gathers what the next dialog needs, so it changes nothing and does not close. */
  isFirstStep?: boolean;
  intro?: ReactNode;
  /** Adds a form for a value of this JSON Schema, which `act` is given. */
  schema?: object | null;
  /** `field` reads one of the named fields among the children. Text that it returns becomes a toast. */
  act(field: (name: string) => string, value: unknown, uploads: Upload[]): Promise<string | undefined>;
  onClose(): void;
  children?: ReactNode;
}

/** Asks, acts, and refreshes the page. A refusal is shown in place, and what was typed is kept. */
export function ActionDialog({
  title,
  verb,
  danger,
  disabled,
  isFirstStep,
  intro,
  schema,
  act,
  onClose,
  children,
}: Props) {
  const id = useId();
  const queries = useQueryClient();
  const [value, setValue] = useState<unknown>();
  const action = useMutation({
    mutationFn(submitted: unknown) {
      const form = document.getElementById(id) as HTMLFormElement;
      return act(fieldsOf(form), submitted, uploadsOf(form));
    },
    onSuccess(news) {
      if (isFirstStep) return;
      void queries.invalidateQueries();
      onClose();
      if (news) toast(news);
    },
  });
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button
        type="submit"
        form={id}
        variant={danger ? "danger" : "primary"}
        busy={action.isPending}
        disabled={disabled}
      >
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={footer}>
      {intro && <div className="muted">{intro}</div>}
      {schema ? (
        <Suspense fallback={<Loading />}>
          <ValueForm id={id} schema={schema} value={value} onChange={setValue} onSubmit={action.mutate}>
            {children}
          </ValueForm>
        </Suspense>
      ) : (
        <form
          id={id}
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            action.mutate(undefined);
          }}
        >
          {children}
        </form>
      )}
      {action.error && <Notice tone="danger">{messageOf(action.error)}</Notice>}
    </Dialog>
  );
}

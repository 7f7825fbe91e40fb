import { Trash2 } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import {
  ActionDialog,
  Button,
  CopyButton,
  Dialog,
  DialogButton,
  Empty,
  Loaded,
  Table,
  type Column,
} from "../ui";

interface SectionProps<Row> extends Omit<ComponentProps<typeof Table<Row>>, "rows"> {
  about: ReactNode;
  action?: ReactNode;
  query: ComponentProps<typeof Loaded<Row[]>>["query"];
}

export function Section<Row>({ about, action, query, ...table }: SectionProps<Row>) {
  const what = table.label.toLowerCase();
  return (
    <>
      <div className="toolbar">
        <p className="grow muted">{about}</p>
        {action}
      </div>
      <Loaded query={query} what={what}>
        {(rows) => (rows.length ? <Table {...table} rows={rows} /> : <Empty title={`No ${what} yet`} />)}
      </Loaded>
    </>
  );
}

export function actionsColumn<Row>(width: string, cell: (row: Row) => ReactNode): Column<Row> {
  return { title: "Actions", heading: null, width, align: "end", cell };
}

interface RemoveProps {
  verb: string;
  name: string;
  consequence: string;
  remove(): Promise<unknown>;
}

export function RemoveButton({ verb, name, consequence, remove }: RemoveProps) {
  return (
    <DialogButton
      small
      variant="ghost"
      icon={Trash2}
      aria-label={`${verb} ${name}`}
      dialog={(onClose) => (
        <ActionDialog
          title={`${verb} ${name}?`}
          verb={verb}
          danger
          intro={consequence}
          act={() => remove().then(() => `${name} is gone.`)}
          onClose={onClose}
        />
      )}
    />
  );
}

interface ShownOnceProps {
  title: string;
  what: string;
  text: string;
  onClose(): void;
  children: ReactNode;
}

export function ShownOnce({ title, what, text, onClose, children }: ShownOnceProps) {
  return (
    <Dialog
      title={title}
      onClose={onClose}
      footer={
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      }
    >
      <p className="muted">{children}</p>
      <div className="row">
        <input
          className="mono grow"
          aria-label={`The ${what}`}
          readOnly
          value={text}
          onFocus={({ target }) => target.select()}
        />
        <CopyButton text={text} what={`the ${what}`} />
      </div>
    </Dialog>
  );
}

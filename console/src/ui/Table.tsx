import { useVirtualizer } from "@tanstack/react-virtual";
import { useEffect, useRef, type CSSProperties, type MouseEvent, type ReactNode } from "react";

export interface Column<Row> {
  title: string;
  /** Shown instead of the title, which screen readers still get. */
  heading?: ReactNode;
  /** A CSS grid track. */
  width: string;
  /** On a phone, where a row's buttons show only their icons. */
  phoneWidth?: string;
  cell(row: Row): ReactNode;
  align?: "end";
  /** Left out on a phone. */
  minor?: boolean;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf(row: Row): string;
  /** Called when the last rows come into view. */
  onEnd?(): void;
}

/** A click on a row's empty space follows the row's first link. */
function followLink({ target, currentTarget }: MouseEvent) {
  if (!(target as Element).closest("a, button, input, label") && !getSelection()?.toString()) {
    currentTarget.querySelector("a")?.click();
  }
}

/** Only the rows in view are in the page. */
export function Table<Row>({ label, columns, rows, keyOf, onEnd }: Props<Row>) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 40,
    overscan: 12,
  });
  const items = list.getVirtualItems();
  const atEnd = items.at(-1)?.index === rows.length - 1;
  useEffect(() => {
    if (atEnd) onEnd?.();
  }, [atEnd, onEnd]);

  const style = {
    "--columns": columns.map((column) => column.width).join(" "),
    "--phone-columns": columns
      .flatMap((column) => (column.minor ? [] : (column.phoneWidth ?? column.width)))
      .join(" "),
  };
  const classOf = (column: Column<Row>) => [column.align, column.minor && "minor"].filter(Boolean).join(" ");
  return (
    <div
      ref={scroller}
      className="table"
      role="table"
      aria-label={label}
      aria-rowcount={rows.length + 1}
      tabIndex={0}
      style={style as CSSProperties}
    >
      <div className="table-head" role="row" aria-rowindex={1}>
        {columns.map((column) => (
          <div key={column.title} role="columnheader" className={classOf(column)}>
            {column.heading}
            <span className={column.heading === undefined ? "" : "visually-hidden"}>{column.title}</span>
          </div>
        ))}
      </div>
      <div role="rowgroup" className="virtual" style={{ height: list.getTotalSize() }}>
        {items.map(({ index, start }) => {
          const row = rows[index] as Row;
          return (
            <div
              key={keyOf(row)}
              className="table-row"
              role="row"
              aria-rowindex={index + 2}
              style={{ top: start }}
              onClick={followLink}
            >
              {columns.map((column) => (
                <div key={column.title} role="cell" className={classOf(column)}>
                  {column.cell(row)}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}

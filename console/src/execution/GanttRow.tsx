import { ChevronDown, ChevronRight } from "lucide-react";
import { memo } from "react";
import { plural } from "../lib/format";
import { Badge, Elapsed, StateIcon } from "../ui";
import { GanttBar, stretch } from "./GanttBar";
import { branchLabel, retriesOf, type Row } from "./runs";
import type { Timescale } from "./timescale";

export const ROW_HEIGHT = 30;

interface Props {
  row: Row;
  scale: Timescale;
  now: number;
  top: number;
  isOpen: boolean;
  isSelected: boolean;
  hasCursor: boolean;
  onSelect(run: number): void;
  setOpen(row: Row, open: boolean): void;
}

/** Memoised, so that scrolling draws only the rows that come into view. */
export const GanttRow = memo(function GanttRow(props: Props) {
  const { row, scale, now, top, isOpen, isSelected, hasCursor, onSelect, setOpen } = props;
  const { run } = row;
  return (
    <div
      id={`run-${run.number}`}
      className="gantt-row"
      role="treeitem"
      aria-level={row.depth + 1}
      aria-expanded={row.isBlock ? isOpen : undefined}
      aria-selected={isSelected}
      data-cursor={hasCursor}
      style={{ top, height: ROW_HEIGHT }}
      onClick={() => onSelect(run.number)}
    >
      <RunLabel row={row} isOpen={isOpen} onToggle={() => setOpen(row, !isOpen)} />
      <div className="track">
        {scale.folds.map((gap) => (
          <span key={gap.from} className="fold" style={stretch(scale, gap.from, gap.to)} />
        ))}
        <GanttBar row={row} scale={scale} end={now} />
      </div>
      <span className="took">
        <Elapsed from={run.startedAt} to={run.endedAt} />
      </span>
    </div>
  );
});

function RunLabel({
  row: { run, depth, isBlock },
  isOpen,
  onToggle,
}: {
  row: Row;
  isOpen: boolean;
  onToggle(): void;
}) {
  const branch = branchLabel(run.branch);
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  return (
    <div className="run-label" style={{ paddingLeft: Math.min(depth, 8) * 14 }}>
      <Chevron
        size={14}
        className="chevron"
        visibility={isBlock ? undefined : "hidden"}
        onClick={(event) => {
          event.stopPropagation();
          onToggle();
        }}
      />
      <StateIcon state={run.state} />
      <span className="truncate" title={run.taskId}>
        {run.taskId} <span className="muted">{run.values.at(-1)}</span>
      </span>
      {retriesOf(run) > 0 && <Badge tone="warning">{plural(retriesOf(run), "retry", "retries")}</Badge>}
      {run.handled && <Badge>Handled</Badge>}
      {run.held && <Badge tone="waiting">Held</Badge>}
      {run.undo === "SUCCESS" && <Badge>Undone</Badge>}
      {run.undo === "FAILED" && <Badge tone="danger">Undo failed</Badge>}
      {run.attempts.at(-1)?.verified === "HAPPENED" && <Badge tone="success">Verified</Badge>}
      {branch && <Badge>{branch}</Badge>}
    </div>
  );
}

import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { offset, plural } from "../lib/format";
import { useNow } from "../lib/useNow";
import { Badge, Elapsed, Empty, StateIcon, TextFilter } from "../ui";
import { GanttBar, stretch } from "./GanttBar";
import { branchLabel, hasTrouble, retriesOf, treeRows, type Row, type TaskRun } from "./runs";
import { timescale } from "./timescale";

interface Props {
  runs: TaskRun[];
  startedAt: string;
  endedAt: string | null;
  selected?: number;
  onSelect(run: number): void;
}

const ROW_HEIGHT = 30;
const WAITS = new Set(["Pause", "Wait", "Approval", "Sleep"]);

function useTimescale({ runs, startedAt, endedAt }: Props, fold: boolean) {
  const now = useNow((now) => (endedAt ? Date.parse(endedAt) : now));
  const { work, latest } = useMemo(() => {
    const attempts = runs.flatMap((run) => (WAITS.has(run.type) ? [] : run.attempts));
    const work = attempts.map((each) => ({
      from: Date.parse(each.startedAt),
      to: each.endedAt ? Date.parse(each.endedAt) : Infinity,
    }));
    const due = runs.map(
      (run) => (run.state === "RETRYING" && run.attempts.at(-1)?.retryAt) || run.endedAt || run.startedAt,
    );
    return { work, latest: Date.parse(due.reduce((a, b) => (a > b ? a : b), startedAt)) };
  }, [runs, startedAt]);
  const scale = useMemo(
    () => timescale({ from: Date.parse(startedAt), to: Math.max(now, latest) }, work, fold),
    [startedAt, now, latest, work, fold],
  );
  return { scale, now };
}

export function Gantt(props: Props) {
  const { runs, startedAt, selected, onSelect } = props;
  const [collapsed, setCollapsed] = useState(new Set<number>());
  const [search, setSearch] = useState("");
  const [troubleOnly, setTroubleOnly] = useState(false);
  const [fold, setFold] = useState(true);
  const [cursor, setCursor] = useState(selected);
  const { scale, now } = useTimescale(props, fold);

  const rows = useMemo(() => {
    const wanted = search.toLowerCase();
    const matches = (run: TaskRun) =>
      (!troubleOnly || hasTrouble(run)) &&
      [run.taskId, ...run.values].some((text) => text.toLowerCase().includes(wanted));
    return treeRows(runs, collapsed, search || troubleOnly ? matches : undefined);
  }, [runs, collapsed, search, troubleOnly]);

  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  const indexOf = (number?: number) => rows.findIndex((row) => row.run.number === number);

  function moveTo(index: number) {
    setCursor(rows[index]?.run.number);
    list.scrollToIndex(index);
  }
  const selectedIndex = useMemo(() => rows.findIndex((row) => row.run.number === selected), [rows, selected]);
  const isSelectedListed = selectedIndex >= 0;
  const revealSelected = useEffectEvent(() => moveTo(selectedIndex));
  useEffect(() => {
    if (isSelectedListed) revealSelected();
  }, [selected, isSelectedListed]);

  function setOpen({ run }: Row, open: boolean) {
    const next = new Set(collapsed);
    if (open) next.delete(run.number);
    else next.add(run.number);
    setCollapsed(next);
  }

  function onKeyDown(event: KeyboardEvent) {
    const at = indexOf(cursor);
    const row = rows[at];
    const to = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + 15,
      PageUp: at - 15,
      Home: 0,
      End: rows.length,
    }[event.key];
    if (to !== undefined) moveTo(Math.min(rows.length - 1, Math.max(0, to)));
    else if (row && (event.key === "Enter" || event.key === " ")) onSelect(row.run.number);
    else if (row?.isBlock && (event.key === "ArrowRight" || event.key === "ArrowLeft"))
      setOpen(row, event.key === "ArrowRight");
    else return;
    event.preventDefault();
  }

  const items = list.getVirtualItems();
  const isCursorInView = items.some(({ index }) => rows[index]?.run.number === cursor);
  return (
    <>
      <div className="toolbar">
        <TextFilter label="Find a task" value={search} onChange={setSearch} />
        <label className="check">
          <input
            type="checkbox"
            checked={troubleOnly}
            onChange={({ target }) => setTroubleOnly(target.checked)}
          />
          Only failures
        </label>
        <label className="check">
          <input type="checkbox" checked={fold} onChange={({ target }) => setFold(target.checked)} />
          Shorten long waits
        </label>
      </div>
      {rows.length ? (
        <div className="gantt">
          <div className="gantt-axis" aria-hidden>
            <span>Task</span>
            <div className="track">
              {scale.ticks.map((tick) => (
                <span key={tick} className="tick" style={{ left: `${scale.place(tick) * 100}%` }}>
                  {offset(tick - Date.parse(startedAt))}
                </span>
              ))}
            </div>
            <span className="took">Took</span>
          </div>
          <div
            ref={scroller}
            className="gantt-rows"
            role="tree"
            aria-label="Task runs"
            aria-activedescendant={isCursorInView ? `run-${cursor}` : undefined}
            tabIndex={0}
            onKeyDown={onKeyDown}
            onFocus={({ target }) => cursor === undefined && target.matches(":focus-visible") && moveTo(0)}
          >
            <div className="virtual" style={{ height: list.getTotalSize() }}>
              {items.map(({ index, start }) => {
                const row = rows[index] as Row;
                const { run } = row;
                const isOpen = !collapsed.has(run.number);
                return (
                  <div
                    key={run.number}
                    id={`run-${run.number}`}
                    className="gantt-row"
                    role="treeitem"
                    aria-level={row.depth + 1}
                    aria-expanded={row.isBlock ? isOpen : undefined}
                    aria-selected={run.number === selected}
                    data-cursor={run.number === cursor}
                    style={{ top: start, height: ROW_HEIGHT }}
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
              })}
            </div>
          </div>
        </div>
      ) : (
        <Empty title={runs.length ? "No task run matches" : "No task has started"} />
      )}
    </>
  );
}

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
      {branch && <Badge>{branch}</Badge>}
    </div>
  );
}

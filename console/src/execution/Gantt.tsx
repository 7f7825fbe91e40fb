import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useEffect, useEffectEvent, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { offset } from "../lib/format";
import { useNow } from "../lib/useNow";
import { Empty, TextFilter } from "../ui";
import { GanttRow, ROW_HEIGHT } from "./GanttRow";
import { hasTrouble, treeRows, type Row, type TaskRun } from "./runs";
import { timescale } from "./timescale";

interface Props {
  runs: TaskRun[];
  startedAt: string;
  endedAt: string | null;
  selected?: number;
  onSelect(run: number): void;
}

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

  const setOpen = useCallback(({ run }: Row, open: boolean) => {
    setCollapsed((before) => {
      const after = new Set(before);
      if (open) after.delete(run.number);
      else after.add(run.number);
      return after;
    });
  }, []);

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
                const { number } = row.run;
                return (
                  <GanttRow
                    key={number}
                    {...{ row, scale, now, onSelect, setOpen }}
                    top={start}
                    isOpen={!collapsed.has(number)}
                    isSelected={number === selected}
                    hasCursor={number === cursor}
                  />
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

import { useQueries, useQuery } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDownToLine, X } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import { clock, plural, taskName } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { Button, ChoiceFilter, Empty, Loaded, TextFilter } from "../ui";
import type { TaskRun } from "./runs";

const LEVELS = [
  ["DEBUG", "Debug and above"],
  ["INFO", "Info and above"],
  ["WARN", "Warnings and errors"],
  ["ERROR", "Errors"],
] as const;
const PAGE = 250;
const LINE_HEIGHT = 22;

interface Filters {
  level?: (typeof LEVELS)[number][0];
  taskId?: string;
  taskRun?: number;
  search?: string;
}

function linesQuery(id: string, filters: Filters, start: number, limit: number) {
  return {
    queryKey: ["execution", id, "logs", filters, start, limit],
    queryFn: ({ signal }: { signal: AbortSignal }) =>
      unwrap(
        api.GET("/api/v1/executions/{id}/logs", {
          params: { path: { id }, query: { ...filters, start, limit } },
          signal,
        }),
      ),
    gcTime: 10_000,
  };
}

export function Logs({ id, runs }: { id: string; runs: TaskRun[] }) {
  const [param, change] = useUrlState();
  const run = runs[Number(param("of")) - 1];
  const filters = {
    level: LEVELS.find(([level]) => level === param("level"))?.[0],
    taskId: param("task"),
    taskRun: run?.number,
    search: param("search"),
  };
  const count = useQuery(linesQuery(id, filters, 0, 1));
  const tasks = useMemo(
    () => [...new Set(runs.map((each) => each.taskId))].map((each) => [each, each] as const),
    [runs],
  );
  return (
    <>
      <div className="toolbar">
        <ChoiceFilter
          label="Level"
          any="All levels"
          options={[...LEVELS]}
          value={filters.level}
          onChange={(level) => change({ level })}
        />
        {run ? (
          <Button icon={X} onClick={() => change({ of: null })}>
            Only {taskName(run)}
          </Button>
        ) : (
          <ChoiceFilter
            label="Task"
            any="All tasks"
            options={tasks}
            value={filters.taskId}
            onChange={(task) => change({ task })}
          />
        )}
        <TextFilter label="Search the log" value={filters.search} onChange={(search) => change({ search })} />
        {count.data && <span className="bulk muted">{plural(count.data.total, "line")}</span>}
      </div>
      <Loaded query={count} what="the log">
        {({ total }) =>
          total ? (
            <Lines key={JSON.stringify(filters)} {...{ id, filters, total, runs }} />
          ) : (
            <Empty
              title={Object.values(filters).some(Boolean) ? "No line matches" : "Nothing has been logged"}
            />
          )
        }
      </Loaded>
    </>
  );
}

/** Fetches only the pages in view. It stays at the newest line until the reader scrolls up. */
function Lines({
  id,
  filters,
  total,
  runs,
}: {
  id: string;
  filters: Filters;
  total: number;
  runs: TaskRun[];
}) {
  const scroller = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const [isFollowing, setFollowing] = useState(true);
  const list = useVirtualizer({
    count: total,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    initialOffset: total * LINE_HEIGHT,
    overscan: 12,
  });
  const items = list.getVirtualItems();
  const height = list.getTotalSize();
  const pageNumbers = [...new Set(items.map(({ index }) => Math.floor(index / PAGE)))];
  const pages = useQueries({
    queries: pageNumbers.map((page) => linesQuery(id, filters, page * PAGE, PAGE)),
  });

  useEffect(() => {
    if (isFollowing) scroller.current?.scrollTo(0, height);
  }, [isFollowing, height]);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    if (scrollHeight - scrollTop - clientHeight < LINE_HEIGHT) setFollowing(true);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  }

  return (
    <div className="log-frame">
      <div
        ref={scroller}
        className="log"
        role="region"
        aria-label="Log lines"
        tabIndex={0}
        onScroll={({ currentTarget }) => onScroll(currentTarget)}
      >
        <div className="virtual" style={{ height }}>
          {items.map(({ index, start }) => {
            const line = pages[pageNumbers.indexOf(Math.floor(index / PAGE))]?.data?.items[index % PAGE];
            return (
              <div
                key={index}
                ref={list.measureElement}
                data-index={index}
                className="log-line"
                data-level={line?.level}
                style={{ top: start }}
              >
                {line && <Line line={line} run={runs[line.taskRun - 1]} />}
              </div>
            );
          })}
        </div>
      </div>
      {!isFollowing && (
        <Button className="log-follow" icon={ArrowDownToLine} onClick={() => setFollowing(true)}>
          Go to the end
        </Button>
      )}
    </div>
  );
}

const Line = memo(function Line({ line, run }: { line: Schemas["LogLine"]; run?: TaskRun }) {
  const source = run ? taskName(run) : (line.taskId ?? "");
  return (
    <>
      <time dateTime={line.at}>{clock(line.at)}</time>
      <span className="log-level">{line.level}</span>
      <span className="truncate" title={source}>
        {source}
      </span>
      <span>{line.attempt && `Attempt ${line.attempt}`}</span>
      <span className="prose log-message">{line.message}</span>
    </>
  );
});

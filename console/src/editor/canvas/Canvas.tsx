/** The editor's canvas. */

import { ViewportPortal } from "@xyflow/react";
import {
  Braces,
  CircleAlert,
  Hand,
  Plug,
  Plus,
  Redo2,
  RotateCw,
  SkipForward,
  Timer,
  TriangleAlert,
} from "lucide-react";
import { type KeyboardEvent, memo, useCallback, useMemo } from "react";
import type { Commands, Selection } from "../commands";
import { useEditor } from "../context";
import { asData, asList, asText } from "../model/data";
import { type Drawing, type LinkRef, neighbour, type Slot } from "../model/drawing";
import { FLOW, isEnding, isShielded, type Task } from "../model/outline";
import { pathTaken, progressOf, type TaskRun } from "../model/progress";
import type { Finding } from "../server";
import { Board, cardElement } from "./Board";
import { DropPreview, useStartDrag } from "./dragging";
import { detailOf, nameOf } from "./looks";
import { RunCard } from "./RunCard";
import { TypeIcon } from "./TypeIcon";
import { Wires } from "./Wires";

interface Props {
  drawing: Drawing;
  selection?: Selection;
  /** The task that the cursor of the YAML view is in. */
  pointedAt?: string;
  /** Those of a rehearsal, whose path is then shown. */
  taskRuns?: readonly TaskRun[];
}

export function Canvas({ drawing, selection, pointedAt, taskRuns }: Props) {
  const { commands, outline, readOnly, validation } = useEditor();
  const selected = selection ? selection.task : pointedAt;
  const findings = validation?.findings;
  const progress = useMemo(() => taskRuns && progressOf(taskRuns), [taskRuns]);
  const card = useCallback(
    (task: Task, current: boolean) =>
      progress ? (
        <RunCard
          {...{ task, current }}
          progress={progress.get(task.key)}
          selected={task.key === selected}
          onSelect={(key) => commands.select({ task: key })}
        />
      ) : (
        <Card
          {...{ task, current, readOnly, commands }}
          selected={task.key === selected}
          findings={findings?.some((each) => each.task === task.key) ? findings : undefined}
        />
      ),
    [progress, selected, findings, readOnly, commands],
  );
  const selectLink = useCallback((link: LinkRef) => commands.select({ link }), [commands]);

  function onKey(event: KeyboardEvent, task: string) {
    if (readOnly || event.ctrlKey || event.metaKey || event.altKey) return;
    const remove = () => {
      cardElement(neighbour(drawing, task, "ArrowUp")?.key ?? FLOW)?.focus({ preventScroll: true });
      void commands.remove(task);
    };
    const onTasks: Record<string, () => unknown> = {
      c: () => commands.ask({ ask: "next", task }),
      e: () => commands.ask({ ask: "recovery", task }),
      m: () => commands.ask({ ask: "place", task }),
      s: () => commands.shield(task),
      delete: remove,
      backspace: remove,
    };
    const key = event.key.toLowerCase();
    const action = key === "a" ? () => commands.addAfter(task) : task !== FLOW && onTasks[key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  return (
    <Board
      label="Canvas"
      {...{ drawing, selected, card, onKey }}
      onBackgroundClick={() => commands.select(undefined)}
    >
      <Wires
        drawing={drawing}
        selected={selection?.link}
        onSelect={selectLink}
        {...(progress && pathTaken(progress, outline))}
      />
      {!progress && <Slots slots={drawing.slots} commands={commands} />}
      <DropPreview drawing={drawing} />
    </Board>
  );
}

function slotName({ place: { owner, keys, after, before } }: Slot): string {
  if (after || before) return after ? `Add a task after ${after}` : `Add a task before ${before}`;
  return `Add a task to ${keys.join(".")} of ${owner === FLOW ? "the flow" : owner}`;
}

const Slots = memo(function Slots({ slots, commands }: { slots: Slot[]; commands: Commands }) {
  return (
    <ViewportPortal>
      {slots.map((slot, at) => (
        <button
          key={at}
          type="button"
          tabIndex={-1}
          className={slot.width ? "slot wide nopan" : "slot nopan"}
          style={{ left: slot.x, top: slot.y, width: slot.width }}
          aria-label={slotName(slot)}
          onClick={() => commands.ask({ ask: "type", destination: slot.place })}
        >
          {slot.width ? <Plus size={13} /> : "+"}
          {(slot.width ?? 0) > 100 && (slot.place.keys[0] === "task" ? "Add the action" : "Add a task")}
        </button>
      ))}
    </ViewportPortal>
  );
});

function Marks({ task: { data } }: { task: Task }) {
  const carriesOn = asList(data.onError).some((link) => !asData(link).goto && !asData(link).tasks);
  const marks = [
    [data.errorMapper, Braces, "Has an error mapper"],
    [data.retry || data.attempts, RotateCw, "Retries"],
    [data.timeout, Timer, "Has a timeout"],
    [carriesOn || data.allowFailure, Redo2, "Continues after a failure"],
    [data.dependency, Plug, `Calls ${asText(data.dependency)}`],
    [data.hold, Hand, "A failure waits for an operator"],
    [data.skippable, SkipForward, "An operator may skip it"],
  ] as const;
  return marks.map(([has, Icon, meaning]) =>
    has ? (
      <span key={meaning} className="mark" role="img" aria-label={meaning} title={meaning}>
        <Icon size={11} />
      </span>
    ) : null,
  );
}

interface CardProps {
  task: Task;
  selected: boolean;
  current: boolean;
  readOnly: boolean;
  /** All of the flow's, if any is this task's. */
  findings?: Finding[];
  commands: Commands;
}

const Card = memo(function Card({ task, selected, current, readOnly, findings, commands }: CardProps) {
  const own = findings?.filter((each) => each.task === task.key) ?? [];
  const [finding] = own;
  const [flaw, ...others] = own.flatMap((each) => each.flaw ?? []);
  const flaws = others.length ? `${flaw} +${others.length}` : flaw;
  const startDrag = useStartDrag();
  const movable = !readOnly && task.key !== FLOW;
  const FindingIcon = finding?.severity === "error" ? CircleAlert : TriangleAlert;
  const port = (kind: "next" | "error", name: string) => (
    <button
      type="button"
      tabIndex={-1}
      className={`port ${kind}`}
      aria-label={`${name} of ${task.id}`}
      title={`${name}: drag it to another task`}
      onPointerDown={(event) => startDrag(event, { kind, task })}
      onClick={() => commands.ask({ ask: kind === "error" ? "recovery" : "next", task: task.key })}
    />
  );
  return (
    <div
      className={movable ? "task-card nopan" : "task-card"}
      data-finding={finding?.severity}
      data-disabled={task.data.disabled === true || undefined}
    >
      <button
        type="button"
        data-task={task.key}
        tabIndex={current ? 0 : -1}
        aria-pressed={selected}
        title={own.map(({ message }) => message).join("\n") || undefined}
        onPointerDown={(event) => movable && startDrag(event, { kind: "card", task })}
        onClick={() => commands.select({ task: task.key })}
      >
        <TypeIcon type={task.type} />
        <span className="task-words">
          <strong className="truncate">{nameOf(task)}</strong>
          <span className={flaws ? "flaws truncate" : "truncate"}>
            {flaws || (task.data.disabled === true ? "Disabled" : detailOf(task))}
          </span>
        </span>
        {finding && (
          <FindingIcon size={15} className="finding-icon" role="img" aria-label={finding.severity} />
        )}
        <span className="task-marks">
          <Marks task={task} />
        </span>
      </button>
      {movable && !isEnding(task) && !isShielded(task) && (
        <>
          {port("next", "Output")}
          {port("error", "Error output")}
        </>
      )}
    </div>
  );
});

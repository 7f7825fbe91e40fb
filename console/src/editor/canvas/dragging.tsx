/** Dragging a type from the palette, a card, or one of a card's outputs. */

import { useReactFlow, ViewportPortal } from "@xyflow/react";
import { createContext, type PointerEvent as ReactPointerEvent, type ReactNode, use } from "react";
import { useCallback, useEffect, useEffectEvent, useState } from "react";
import { createPortal } from "react-dom";
import { useEditor } from "../context";
import { CARD, type Drawing, dropAt, pathOf, type Point, taskUnder } from "../model/drawing";
import { FLOW, type Task } from "../model/outline";
import { placeAfter } from "../model/structure";
import { nameOf } from "./looks";
import { TypeIcon } from "./TypeIcon";

export type Load = { kind: "type"; type: string } | { kind: "card" | "next" | "error"; task: Task };

interface Drag {
  load: Load;
  /** On the screen. */
  start: Point;
  pointer: Point;
}

type StartDrag = (event: ReactPointerEvent, load: Load) => void;

const StartContext = createContext<StartDrag>(() => {});
const DragContext = createContext<Drag | undefined>(undefined);

export const useStartDrag = () => use(StartContext);

/** A press that moves less than this is a click. */
const THRESHOLD = 5;
const EDGE = 36;
const PAN_STEP = 12;

const boardRectangle = () => document.querySelector(".board")?.getBoundingClientRect();

function isOnBoard({ x, y }: Point): boolean {
  const board = boardRectangle();
  return !!board && x > board.left && x < board.right && y > board.top && y < board.bottom;
}

export function Dragging({ drawing, children }: { drawing: Drawing; children: ReactNode }) {
  const { commands } = useEditor();
  const view = useReactFlow();
  const [pressed, setPressed] = useState<Drag>();
  const [drag, setDrag] = useState<Drag>();

  const start = useCallback<StartDrag>((event, load) => {
    const pointer = { x: event.clientX, y: event.clientY };
    if (event.button === 0) setPressed({ load, start: pointer, pointer });
  }, []);

  const drop = useEffectEvent(({ load, pointer }: Drag) => {
    if (!isOnBoard(pointer)) return;
    const point = view.screenToFlowPosition(pointer);
    if (load.kind === "type" || load.kind === "card") {
      const place = dropAt(drawing, point, load.kind === "card" ? load.task : undefined)?.place;
      if (place)
        void (load.kind === "type" ? commands.add(load.type, place) : commands.move(load.task.key, place));
      return;
    }
    const { key } = load.task;
    const target = taskUnder(drawing, point)?.key;
    if (target === key || target === FLOW) return;
    if (target) void (load.kind === "error" ? commands.linkOnError : commands.connect)(key, target);
    else {
      const destination =
        load.kind === "error" ? { recovers: key } : { ...placeAfter(load.task), fork: true };
      commands.ask({ ask: "type", destination });
    }
  });

  const panNearEdge = useEffectEvent(({ x, y }: Point) => {
    const board = boardRectangle();
    if (!board || !isOnBoard({ x, y })) return;
    const push = (at: number, low: number, high: number) =>
      at < low + EDGE ? PAN_STEP : at > high - EDGE ? -PAN_STEP : 0;
    const viewport = view.getViewport();
    const [right, down] = [push(x, board.left, board.right), push(y, board.top, board.bottom)];
    if (right || down) void view.setViewport({ ...viewport, x: viewport.x + right, y: viewport.y + down });
  });

  useEffect(() => {
    if (!pressed) return;
    let moving: Drag | undefined;
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    const timer = setInterval(() => moving && panNearEdge(moving.pointer), 30);
    const end = () => [setPressed, setDrag].forEach((clear) => clear(undefined));
    const move = ({ clientX: x, clientY: y }: PointerEvent) => {
      if (!moving && Math.hypot(x - pressed.start.x, y - pressed.start.y) < THRESHOLD) return;
      setDrag((moving = { ...pressed, pointer: { x, y } }));
    };
    const release = () => {
      end();
      if (moving) drop(moving);
    };
    addEventListener("pointermove", move, options);
    addEventListener("pointerup", release, options);
    addEventListener("pointercancel", end, options);
    addEventListener("keydown", (event) => event.key === "Escape" && end(), options);
    return () => {
      listening.abort();
      clearInterval(timer);
    };
  }, [pressed]);

  return (
    <StartContext value={start}>
      <DragContext value={drag}>{children}</DragContext>
      {drag && createPortal(<Ghost {...drag} />, document.body)}
    </StartContext>
  );
}

/** It covers the page, so that the end of a drag is no click on what lies beneath. */
function Ghost({ load, pointer }: Drag) {
  const type = load.kind === "type" ? load.type : load.task.type;
  return (
    <div className="drag-cover">
      {(load.kind === "type" || load.kind === "card") && (
        <div className="ghost-card row" style={{ left: pointer.x, top: pointer.y }}>
          <TypeIcon type={type} />
          {load.kind === "type" ? type : nameOf(load.task)}
        </div>
      )}
    </div>
  );
}

/** Shows on the canvas what letting go would do. */
export function DropPreview({ drawing }: { drawing: Drawing }) {
  const drag = use(DragContext);
  const view = useReactFlow();
  if (!drag || !isOnBoard(drag.pointer)) return null;
  const { load } = drag;
  const point = view.screenToFlowPosition(drag.pointer);
  const cardOf = (key?: string) => drawing.cards.find(({ task }) => task.key === key);
  if (load.kind === "type" || load.kind === "card") {
    const spot = dropAt(drawing, point, load.kind === "card" ? load.task : undefined);
    return (
      spot && (
        <ViewportPortal>
          <div className="drop-spot" style={{ left: spot.x, top: spot.y }} />
        </ViewportPortal>
      )
    );
  }
  const failure = load.kind === "error" || undefined;
  const { x = 0, y = 0 } = cardOf(load.task.key) ?? {};
  const port = { x: x + CARD.width * (failure ? 0.8 : 0.5), y: y + CARD.height };
  const target = cardOf(taskUnder(drawing, point)?.key);
  return (
    <ViewportPortal>
      <svg className="wires above" aria-hidden>
        <g data-failure={failure} data-selected>
          <path d={pathOf({ points: [port, point], curved: true })} />
          {target && target.task !== load.task && <rect x={target.x} y={target.y} {...CARD} rx={10} />}
        </g>
      </svg>
    </ViewportPortal>
  );
}

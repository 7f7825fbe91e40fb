/** The surface that the editor and the execution's diagram share: cards and wires to pan, zoom and walk. */

import "@xyflow/react/dist/base.css";
import "./canvas.css";
import {
  Background,
  MiniMap,
  type Node,
  type NodeProps,
  Panel,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from "react";
import { Button } from "../../ui";
import { CARD, type Drawing, neighbour } from "../model/drawing";
import { FLOW, type Task } from "../model/outline";

type CardNode = Node<{ content: ReactNode }>;

const nodeTypes = { card: ({ data }: NodeProps<CardNode>) => data.content };
const MARGIN = 40;
/** Below this the words cannot be read, so a long flow opens at its top rather than whole. */
const READABLE_ZOOM = 0.85;
const MINIMAP_FROM = 24;

interface Props {
  label: string;
  drawing: Drawing;
  selected?: string;
  /** `current` is true for the one card that the Tab key stops at. */
  card(task: Task, current: boolean): ReactNode;
  onKey?(event: KeyboardEvent, task: string): void;
  onBackgroundClick?(): void;
  children: ReactNode;
}

export const cardElement = (key: string) =>
  document.querySelector<HTMLElement>(`[data-task="${CSS.escape(key)}"]`);

const keyOf = (target: EventTarget) => (target as HTMLElement).dataset.task;

export function Board({ label, drawing, selected, card, onKey, onBackgroundClick, children }: Props) {
  const view = useReactFlow();
  const element = useRef<HTMLDivElement>(null);
  const [focused, setFocused] = useState<string>();
  const [ready, setReady] = useState(false);
  const drawn = (key?: string) => drawing.cards.find(({ task }) => task.key === key);
  const current = (drawn(focused) ?? drawn(selected))?.task.key ?? FLOW;

  const nodes = useMemo(
    () =>
      drawing.cards.map(({ task, x, y }): CardNode => {
        const data = { content: card(task, task.key === current) };
        return { id: task.key, type: "card", position: { x, y }, ...CARD, zIndex: 2, data };
      }),
    [drawing, card, current],
  );

  function fit(smallest: number) {
    const { width = 0, height = 0 } = element.current?.getBoundingClientRect() ?? {};
    const { bounds } = drawing;
    const whole = Math.min(1, (width - MARGIN) / bounds.width, (height - 2 * MARGIN) / bounds.height);
    const zoom = Math.max(smallest, whole);
    const middle = bounds.width * zoom < width ? bounds.x + bounds.width / 2 : 0;
    void view.setViewport({ x: width / 2 - middle * zoom, y: MARGIN, zoom });
  }

  /** Pans no further than it must to show a card. */
  function reveal(key?: string) {
    const spot = drawn(key);
    const frame = element.current?.getBoundingClientRect();
    if (!spot || !frame?.width) return;
    const { x, y, zoom } = view.getViewport();
    const shift = (start: number, size: number, room: number, margin: number) =>
      Math.max(margin - start, Math.min(0, room - margin - start - size));
    void view.setViewport({
      x: x + shift(x + spot.x * zoom, CARD.width * zoom, frame.width, MARGIN / 2),
      y:
        y + shift(y + spot.y * zoom, CARD.height * zoom, frame.height, Math.min(spot.y * zoom + MARGIN, 120)),
      zoom,
    });
  }

  const revealSelected = useEffectEvent(() => reveal(selected));
  useEffect(() => {
    if (ready) revealSelected();
  }, [selected, ready]);

  // When a side panel opens or closes, what was in the middle stays in the middle.
  useEffect(() => {
    const board = element.current;
    if (!ready || !board) return;
    let width = board.clientWidth;
    const observer = new ResizeObserver(() => {
      const viewport = view.getViewport();
      void view.setViewport({ ...viewport, x: viewport.x + (board.clientWidth - width) / 2 });
      width = board.clientWidth;
      revealSelected();
    });
    observer.observe(board);
    return () => observer.disconnect();
  }, [ready, view]);

  function walk(event: KeyboardEvent) {
    const key = keyOf(event.target);
    if (!key) return;
    const next = neighbour(drawing, key, event.key);
    if (event.key.startsWith("Arrow")) event.preventDefault();
    if (next) cardElement(next.key)?.focus({ preventScroll: true });
    else onKey?.(event, key);
  }

  return (
    <div
      ref={element}
      className="board"
      role="group"
      aria-label={label}
      onKeyDown={walk}
      onFocus={({ target }) => {
        if (!keyOf(target) || !target.matches(":focus-visible")) return;
        setFocused(keyOf(target));
        reveal(keyOf(target));
      }}
      onBlur={() => setFocused(undefined)}
    >
      <ReactFlow
        nodes={nodes}
        nodeTypes={nodeTypes}
        minZoom={0.02}
        maxZoom={1.5}
        panOnScroll
        zoomOnDoubleClick={false}
        nodesDraggable={false}
        nodesFocusable={false}
        nodesConnectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        proOptions={{ hideAttribution: true }}
        onPaneClick={onBackgroundClick}
        onInit={() => {
          fit(READABLE_ZOOM);
          setReady(true);
        }}
      >
        <Background gap={20} />
        {children}
        <Panel position="bottom-left" className="zoom">
          <Button variant="ghost" small icon={Minus} aria-label="Zoom out" onClick={() => view.zoomOut()} />
          <Button variant="ghost" small icon={Plus} aria-label="Zoom in" onClick={() => view.zoomIn()} />
          <Button
            variant="ghost"
            small
            icon={Maximize}
            aria-label="Show the whole flow"
            onClick={() => fit(0.02)}
          />
        </Panel>
        {nodes.length >= MINIMAP_FROM && (
          <MiniMap pannable maskStrokeWidth={1} ariaLabel="Overview" style={{ width: 120, height: 160 }} />
        )}
      </ReactFlow>
    </div>
  );
}

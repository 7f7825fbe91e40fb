/** What the layout hands to the canvas, and what lies at a point of it. */

import { isInside, type Task } from "./outline";
import { type Place, placeAfter, placeIn } from "./structure";

export const CARD = { width: 232, height: 60 };

export interface Point {
  x: number;
  y: number;
}

export interface Rectangle extends Point {
  width: number;
  height: number;
}

/** An error link, by its `index` in `onError`; without one, the normal edge to a task. */
export interface LinkRef {
  from: string;
  to?: string;
  index?: number;
}

export interface Wire {
  points: Point[];
  from?: string;
  to?: string;
  failure?: boolean;
  /** It is taken only if none of these tasks ran. */
  unless?: string[];
  /** An edge of a Graph, which a task that followed an error link does not take. */
  direct?: boolean;
  curved?: boolean;
  arrow?: boolean;
  link?: LinkRef;
}

export interface Label extends Point {
  text: string;
  failure?: boolean;
  link?: LinkRef;
  /** The task that it leads to. */
  task?: string;
}

/** A place to add a task: a spot on a wire or, with a `width`, an empty lane. */
export interface Slot extends Point {
  place: Place;
  width?: number;
}

export interface Drawing {
  cards: (Point & { task: Task })[];
  /** Outer ones first. */
  frames: (Rectangle & { task: Task })[];
  wires: Wire[];
  labels: Label[];
  slots: Slot[];
  bounds: Rectangle;
}

const holds = ({ x, y, width, height }: Rectangle, point: Point) =>
  point.x >= x && point.x <= x + width && point.y >= y && point.y <= y + height;

export const taskUnder = (drawing: Drawing, point: Point): Task | undefined =>
  drawing.cards.find((card) => holds({ ...card, ...CARD }, point))?.task;

const REACH = 150;

/** Where a task that is dropped at a point goes: into the block under it, or else to the nearest slot. */
export function dropAt(drawing: Drawing, point: Point, moved?: Task): (Point & { place: Place }) | undefined {
  const under = taskUnder(drawing, point);
  if (under && moved && isInside(under, moved)) return undefined;
  const shield = under?.type === "Shield" ? under : undefined;
  if (shield?.lanes[0]) return { ...point, place: placeIn(shield.lanes[0]) };
  const distance = (slot: Slot) =>
    Math.hypot(Math.max(0, Math.abs(slot.x - point.x) - (slot.width ?? 0) / 2), slot.y - point.y);
  const nearest = drawing.slots.reduce<Slot | undefined>(
    (best, slot) => (distance(slot) < (best ? distance(best) : moved ? REACH : Infinity) ? slot : best),
    undefined,
  );
  return nearest ?? (under && { ...point, place: placeAfter(under) });
}

const CORNER = 10;

/** The SVG path of a wire: each step sideways is a curve, or else two rounded corners. */
export function pathOf({ points, curved }: Wire): string {
  return points
    .map(({ x, y }, at) => {
      const last = points[at - 1];
      if (!last) return `M${x} ${y}`;
      if (Math.abs(last.x - x) < 1) return `L${x} ${y}`;
      const level = (last.y + y) / 2;
      if (curved) return `C${last.x} ${level} ${x} ${level} ${x} ${y}`;
      const radius = Math.min(CORNER, Math.abs(x - last.x) / 2, Math.abs(y - last.y) / 2);
      const turn = Math.sign(x - last.x) * radius;
      const out = `V${level - radius}Q${last.x} ${level} ${last.x + turn} ${level}`;
      return `${out}H${x - turn}Q${x} ${level} ${x} ${level + radius}V${y}`;
    })
    .join("");
}

const DIRECTIONS: Record<string, Point> = {
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
};

/** The task that an arrow key leads to. */
export function neighbour(drawing: Drawing, key: string, arrow: string): Task | undefined {
  const direction = DIRECTIONS[arrow];
  const start = drawing.cards.find((card) => card.task.key === key);
  if (!direction || !start) return undefined;
  const candidates = drawing.cards.flatMap(({ task, x, y }) => {
    const ahead = (x - start.x) * direction.x + (y - start.y) * direction.y;
    const aside = Math.abs((x - start.x) * direction.y + (y - start.y) * direction.x);
    return ahead > 1 ? [{ task, cost: ahead + aside * (direction.x ? 2 : 0.25) }] : [];
  });
  return candidates.sort((one, other) => one.cost - other.cost)[0]?.task;
}

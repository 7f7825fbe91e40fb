/** Where everything on the canvas goes. A flow runs from top to bottom, and failure paths lie to the right. */

import { arrange } from "./arrange";
import { asData, asList, asText, isData, targetOf } from "./data";
import { startsOf, successorsOf } from "./edges";
import { CARD, type Drawing, type LinkRef, type Point, type Wire } from "./drawing";
import {
  dependenciesOf,
  FLOW,
  isBeside,
  isEnding,
  type Lane,
  linkLabel,
  type Outline,
  type Task,
} from "./outline";
import { type Place, placeIn } from "./structure";

const GAP = 44;
const COLUMN_GAP = 28;
const PADDING = 20;
const CAPTION = 26;
const EMPTY = { width: 168, height: 40 };
/** How far right of a card's middle its error output is. */
const ERROR_PORT = CARD.width * 0.3;

/** A part of the drawing, measured from the vertical line on which the path enters and leaves it. */
interface Box {
  left: number;
  right: number;
  height: number;
  draw(x: number, y: number): void;
}

interface Column {
  box: Box;
  /** The tasks at which the path enters and leaves. */
  first?: string;
  last?: string;
  caption?: string;
  failure?: boolean;
  link?: LinkRef;
  /** The task whose error output it hangs from. */
  port?: string;
  /** The path does not go on from it. */
  isDeadEnd?: boolean;
}

const widest = (boxes: Box[], side: "left" | "right") => Math.max(0, ...boxes.map((box) => box[side]));

/** It runs long after its task, when something later has failed. */
const isUndo = (lane: Lane) => lane.keys[0] === "undo";

const isFailurePath = (lane: Lane) => isBeside(lane) || lane.role === "errors" || lane.keys[0] === "error";

function stack(boxes: Box[]): Box {
  return {
    left: widest(boxes, "left"),
    right: widest(boxes, "right"),
    height: boxes.reduce((sum, box) => sum + box.height, 0),
    draw(x, y) {
      for (const box of boxes) {
        box.draw(x, y);
        y += box.height;
      }
    },
  };
}

class Layout {
  readonly drawing: Omit<Drawing, "bounds"> = { cards: [], frames: [], wires: [], labels: [], slots: [] };

  /** When editing, empty lanes are shown and there are places to add tasks. */
  constructor(private readonly editing: boolean) {}

  task(task: Task): Box {
    const own = task.lanes.filter((lane) => !isBeside(lane) && this.shows(lane));
    const card: Box = {
      left: CARD.width / 2,
      right: CARD.width / 2,
      height: CARD.height,
      draw: (x, y) => this.drawing.cards.push({ task, x: x - CARD.width / 2, y }),
    };
    const inner = stack([card, ...this.stages(task, own)]);
    const box = own.length && task.key !== FLOW ? this.framed(task, inner) : inner;
    const links = task.lanes.filter((lane) => isBeside(lane) && lane.tasks.length);
    return links.length ? stack([box, this.detours(task, links)]) : box;
  }

  private shows(lane: Lane): boolean {
    if (lane.tasks.length) return true;
    const isFlowHandler = lane.owner.key === FLOW && ["errors", "finally"].includes(String(lane.keys[0]));
    return lane.role === "body" || (this.editing && isFlowHandler);
  }

  private stages(task: Task, lanes: Lane[]): Box[] {
    const body = lanes.filter((lane) => lane.role === "body");
    const rows = task.type === "Shield" ? [body.slice(0, 1), body.slice(1)] : body.length ? [body] : [];
    return [
      ...rows.map((row) =>
        this.fork(
          task,
          row.flatMap((lane) => this.columns(lane)),
        ),
      ),
      ...lanes
        .filter((lane) => lane.role !== "body")
        .map((lane) =>
          lane.role === "errors" ? this.detours(task, [lane]) : this.fork(task, this.columns(lane)),
        ),
    ];
  }

  private framed(task: Task, inner: Box): Box {
    const [left, right] = [inner.left + PADDING, inner.right + PADDING];
    return {
      ...inner,
      left,
      right,
      draw: (x, y) => {
        const top = CARD.height / 2;
        this.drawing.frames.push({
          task,
          x: x - left,
          y: y + top,
          width: left + right,
          height: inner.height - top,
        });
        inner.draw(x, y);
      },
    };
  }

  /** The normal path goes straight on, and these lanes leave it. All but an undo come back. */
  private detours(task: Task, lanes: Lane[]): Box {
    const room = lanes.some(isBeside) ? ERROR_PORT : 0;
    const straight: Column = { box: { left: 0, right: room, height: 0, draw() {} } };
    return this.fork(task, [straight, ...lanes.flatMap((lane) => this.columns(lane))], true);
  }

  private columns(lane: Lane): Column[] {
    const { tasks, owner } = lane;
    if (lane.kind === "parallel" && tasks.length) {
      const columns = tasks.map((task) => {
        const lead = this.step(GAP / 2, { to: task.key, arrow: true });
        return {
          box: stack([lead, this.task(task), this.step(GAP / 3, { from: task.key })]),
          first: task.key,
          last: task.key,
        };
      });
      return this.editing ? [...columns, { box: this.empty(lane, 44) }] : columns;
    }
    const isGraph = lane.kind === "graph" || lane.kind === "dag";
    const isLink = lane.role === "link";
    const entry = isGraph ? owner : tasks[0];
    return [
      {
        box: !tasks.length ? this.empty(lane) : isGraph ? this.graph(lane) : this.list(lane),
        first: entry?.key,
        last: isGraph ? owner.key : tasks.at(-1)?.key,
        caption: lane.label,
        failure: isFailurePath(lane),
        link: isLink ? { from: owner.key, index: Number(lane.keys[1]) } : undefined,
        port: isBeside(lane) ? owner.key : undefined,
        isDeadEnd: isUndo(lane),
      },
    ];
  }

  private empty(lane: Lane, width = EMPTY.width): Box {
    if (!this.editing) return { left: 48, right: 48, height: 0, draw() {} };
    const slot: Box = {
      left: width / 2,
      right: width / 2,
      height: EMPTY.height,
      draw: (x, y) => this.drawing.slots.push({ x, y: y + EMPTY.height / 2, width, place: placeIn(lane) }),
    };

    const lead = this.step(GAP / 2, { failure: isFailurePath(lane) });
    return stack([lead, slot, this.step(GAP / 2, {})]);
  }

  /** Columns side by side, with the wires that lead into and out of them. */
  private fork(owner: Task, columns: Column[], fromFirst = false): Box {
    const spread = columns.length > 1 ? GAP / 2 : 0;
    const head = spread * 1.5 + (columns.some((column) => column.caption) ? CAPTION : 0);
    const height = head + Math.max(...columns.map(({ box }) => box.height)) + spread * 1.5;
    let edge = 0;
    const axes = columns.map(({ box }) => {
      const axis = edge + box.left;
      edge = axis + box.right + COLUMN_GAP;
      return axis;
    });
    const middle = fromFirst ? (axes[0] ?? 0) : ((axes[0] ?? 0) + (axes.at(-1) ?? 0)) / 2;
    const entries = columns.flatMap((column) => (column.isDeadEnd ? [] : (column.first ?? [])));
    return {
      left: middle,
      right: edge - COLUMN_GAP - middle,
      height,
      draw: (x, y) =>
        columns.forEach(({ box, first, last, caption, failure, link, port, isDeadEnd }, at) => {
          const axis = x - middle + (axes[at] ?? 0);
          const start = { x: port ? x + ERROR_PORT : x, y };
          // An empty column is the way that is taken when no other is.
          const unless = first ? undefined : entries;
          const into = [start, { x: axis, y: y + spread * 1.5 }, { x: axis, y: y + head }];
          const out = [y + head + box.height, y + height - spread * 1.5].map((level) => ({
            x: axis,
            y: level,
          }));
          const passes = first ? {} : { from: owner.key, unless };
          if (head) this.wire({ points: into, failure, to: first, ...passes });
          if (spread && !isDeadEnd)
            this.wire({ points: [...out, { x, y: y + height }], from: last, ...passes });
          const label = { x: axis, y: y + head - 10, failure, link, task: first };
          if (caption) this.drawing.labels.push({ ...label, text: caption });
          box.draw(axis, y + head);
        }),
    };
  }

  private list(lane: Lane): Box {
    const boxes: Box[] = [];
    const canAdd = lane.kind === "list";
    let previous: Task | undefined;
    for (const task of [...lane.tasks, undefined]) {
      const place = canAdd ? placeIn(lane, { after: previous?.key, before: task?.key }) : undefined;
      if (place && !task && isUndo(lane)) return stack([...boxes, this.deadEnd(place)]);
      const isEdge = !previous || !task;
      const height = isEdge && !(this.editing && canAdd) ? GAP * 0.7 : GAP;
      // Whatever becomes of a Shield's action, the path goes on to one of the branches.
      const ends = canAdd ? { from: previous?.key, to: task?.key } : { to: lane.tasks[0]?.key };
      const failure = !previous && isFailurePath(lane);
      boxes.push(this.step(height, { ...ends, failure, arrow: Boolean(task) }, place));
      if (task) boxes.push(this.task(task));
      previous = task;
    }
    return stack(boxes);
  }

  /** A place to add a task, with no wire through it. */
  private deadEnd(place: Place): Box {
    const draw = (x: number, y: number) =>
      this.editing && this.drawing.slots.push({ x, y: y + GAP / 3, place });
    return { left: 0, right: 0, height: 0, draw };
  }

  private step(height: number, wire: Omit<Wire, "points">, place?: Place): Box {
    return {
      left: 0,
      right: 0,
      height,
      draw: (x, y) => {
        const points = [0, height].map((drop) => ({ x, y: y + drop }));
        this.wire({ ...wire, points });
        if (place) this.slot({ x, y: y + height / 2 - 2 }, place);
      },
    };
  }

  private graph(lane: Lane): Box {
    const boxes = new Map(lane.tasks.map((task) => [task.key, this.task(task)]));
    const edges = edgesOf(lane).filter((edge) => boxes.has(edge.from) && boxes.has(edge.to));
    const starts = startsOf(lane);
    const ends = lane.tasks.filter((task) => !isEnding(task) && !successorsOf(task).length);
    const sizes = [...boxes].map(([key, box]) => ({
      key,
      width: 2 * Math.max(box.left, box.right),
      height: box.height,
    }));
    const plan = arrange(sizes, edges, starts.map(keyOf), ends.map(keyOf));
    return {
      left: plan.left,
      right: plan.right,
      height: plan.height,
      draw: (x, y) => {
        const shift = (points: Point[]) => points.map((point) => ({ x: x + point.x, y: y + point.y }));
        for (const [key, top] of plan.tops) boxes.get(key)?.draw(x + top.x, y + top.y);
        starts.forEach((task, at) =>
          this.wire({ points: shift(plan.starts[at] ?? []), to: task.key, curved: true, arrow: true }),
        );
        ends.forEach((task, at) => {
          const points = shift(plan.ends[at] ?? []);
          const [port] = points;
          this.wire({ points, from: task.key, curved: true, direct: true });
          if (port) this.slot({ x: port.x, y: port.y + 22 }, placeIn(lane, { after: task.key }));
        });
        edges.forEach((edge, at) => this.edge(lane, edge, shift(plan.edges[at] ?? [])));
      },
    };
  }

  private edge(lane: Lane, { from, to, label, link }: GraphEdge, points: Point[]): void {
    const [port] = points;
    const middle = points[Math.floor(points.length / 2)];
    if (!port || !middle) return;
    const failure = link !== undefined;
    if (failure) port.x += ERROR_PORT;
    const ref = { from, to, index: link };
    this.wire({ points, from, to, failure, curved: true, arrow: true, direct: true, link: ref });
    if (label) this.drawing.labels.push({ ...middle, text: label, failure, link: ref, task: to });
    else this.slot(middle, placeIn(lane, { after: from, before: to }));
  }

  private wire(wire: Wire): void {
    this.drawing.wires.push(wire);
  }

  private slot(point: Point, place: Place): void {
    if (this.editing) this.drawing.slots.push({ ...point, place });
  }
}

interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  /** Its index in `onError`, for an error link. */
  link?: number;
}

const keyOf = (task: Task) => task.key;

function edgesOf(lane: Lane): GraphEdge[] {
  return lane.tasks.flatMap((task): GraphEdge[] => {
    if (lane.kind === "dag") return dependenciesOf(task).map((from) => ({ from, to: task.key }));
    const from = task.key;
    return [
      ...asList(task.data.next).map((edge) => {
        const when = isData(edge) ? asText(edge.when) : "";
        return { from, to: targetOf(edge), label: when && `If ${when}` };
      }),
      ...asList(task.data.onError).map((link, at) => ({
        from,
        to: targetOf(asData(link)),
        label: linkLabel(link),
        link: at,
      })),
    ];
  });
}

export function layOut(outline: Outline, editing: boolean): Drawing {
  const layout = new Layout(editing);
  const box = layout.task(outline.flow);
  box.draw(0, 0);
  return {
    ...layout.drawing,
    bounds: { x: -box.left, y: 0, width: box.left + box.right, height: box.height },
  };
}

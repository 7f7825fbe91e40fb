/** Positions for the tasks of a Graph or a Dag, measured from the point where the path enters it. */

import { graphlib, layout } from "@dagrejs/dagre";
import type { Point } from "./drawing";

interface Size {
  key: string;
  width: number;
  height: number;
}

interface Connection {
  from: string;
  to: string;
  label?: string;
  link?: number;
}

export interface Arrangement {
  left: number;
  right: number;
  height: number;
  /** The middle of each task's top edge. */
  tops: Map<string, Point>;
  edges: Point[][];
  starts: Point[][];
  ends: Point[][];
}

const ENTRY = "(entry)";
const EXIT = "(exit)";
const LABEL_HEIGHT = 26;
const labelWidth = (text: string) => Math.min(220, 24 + text.length * 7);

/** Most edits change no edge, and a large graph takes a while to arrange. */
const remembered = new Map<string, Arrangement>();
const MOST_REMEMBERED = 64;

export function arrange(sizes: Size[], edges: Connection[], starts: string[], ends: string[]): Arrangement {
  const key = JSON.stringify([sizes, edges, ends]);
  const arrangement = remembered.get(key) ?? compute(sizes, edges, starts, ends);
  if (remembered.size > MOST_REMEMBERED) remembered.clear();
  remembered.set(key, arrangement);
  return arrangement;
}

function compute(sizes: Size[], edges: Connection[], starts: string[], ends: string[]): Arrangement {
  const graph = new graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 32, edgesep: 28, ranksep: 56, align: "UL", ranker: "tight-tree" });
  // Numbered, since an id may be any text, `constructor` too.
  const names = new Map([ENTRY, EXIT, ...sizes.map((size) => size.key)].map((key, at) => [key, `n${at}`]));
  const name = (key: string) => names.get(key) ?? key;
  for (const { key, width, height } of sizes) graph.setNode(name(key), { width, height });
  for (const key of [ENTRY, EXIT]) graph.setNode(name(key), { width: 1, height: 0 });
  const all: Connection[] = [
    ...edges,
    ...starts.map((to) => ({ from: ENTRY, to })),
    ...ends.map((from) => ({ from, to: EXIT })),
  ];
  // Of equally good orders dagre keeps the mirror image, so this puts error links to the right.
  for (const [at, { from, to, label, link }] of [...all.entries()].reverse()) {
    const size = label ? { width: labelWidth(label), height: LABEL_HEIGHT, labelpos: "c" } : {};
    graph.setEdge(name(from), name(to), { ...size, weight: link === undefined ? 4 : 1 }, `e${at}`);
  }
  layout(graph);

  const node = (key: string) => graph.node(name(key)) as Point & { height: number };
  const { width, height } = graph.graph() as { width: number; height: number };
  const axis = node(ENTRY).x;
  const side = (key: string, sign: number): Point =>
    key === EXIT
      ? { x: 0, y: height }
      : { x: node(key).x - axis, y: node(key).y + (sign * node(key).height) / 2 };
  const routes = all.map(({ from, to }, at) => {
    const { points } = graph.edge(name(from), name(to), `e${at}`) as { points: Point[] };
    const between = points.slice(1, -1).map(({ x, y }) => ({ x: x - axis, y }));
    return [side(from, 1), ...between, side(to, -1)];
  });
  return {
    left: axis,
    right: width - axis,
    height,
    tops: new Map(sizes.map(({ key }) => [key, side(key, -1)])),
    edges: routes.slice(0, edges.length),
    starts: routes.slice(edges.length, edges.length + starts.length),
    ends: routes.slice(edges.length + starts.length),
  };
}

/** The frames of blocks, the wires between cards, and the words on them. */

import { ViewportPortal } from "@xyflow/react";
import { memo } from "react";
import { type Drawing, type Label, type LinkRef, pathOf, type Wire } from "../model/drawing";

interface Props {
  drawing: Drawing;
  selected?: LinkRef;
  onSelect?(link: LinkRef): void;
  /** For an execution: whether it went this way. */
  taken?(wire: Wire): boolean;
  reached?(label: Label): boolean;
}

const sameLink = (one?: LinkRef, other?: LinkRef) =>
  !!one &&
  !!other &&
  one.from === other.from &&
  one.index === other.index &&
  (one.index !== undefined || one.to === other.to);

function arrowhead({ points }: Wire): string {
  const { x = 0, y = 0 } = points.at(-1) ?? {};
  return `M${x - 4} ${y - 7}L${x} ${y - 1}L${x + 4} ${y - 7}Z`;
}

export const Wires = memo(function Wires({ drawing, selected, onSelect, taken, reached }: Props) {
  const wires = drawing.wires.map((wire) => ({ wire, isTaken: taken?.(wire) }));
  // Where wires share a stretch, the one that was taken lies on top, and a failure path beneath.
  const level = ({ wire, isTaken }: (typeof wires)[number]) => (isTaken ? 2 : 0) + (wire.failure ? 0 : 1);
  wires.sort((one, other) => level(one) - level(other));
  return (
    <ViewportPortal>
      {drawing.frames.map(({ task, x, y, width, height }) => (
        <div
          key={task.key}
          className="frame"
          data-type={task.type}
          style={{ left: x, top: y, width, height }}
        />
      ))}
      <svg className="wires" aria-hidden>
        {wires.map(({ wire, isTaken }, at) => {
          const { link } = wire;
          const path = pathOf(wire);
          return (
            <g
              key={at}
              data-failure={wire.failure || undefined}
              data-taken={isTaken}
              data-selected={sameLink(link, selected) || undefined}
            >
              <path d={path} />
              {wire.arrow && <path className="arrowhead" d={arrowhead(wire)} />}
              {link && onSelect && <path className="grip nopan" d={path} onClick={() => onSelect(link)} />}
            </g>
          );
        })}
        <circle className="terminus" cy={drawing.bounds.height + 4} r={4} />
      </svg>
      {drawing.labels.map((label, at) => {
        const { x, y, text, failure, link } = label;
        const shared = {
          className: "wire-label truncate nopan",
          style: { left: x, top: y },
          title: text,
          "data-failure": failure || undefined,
          "data-taken": reached?.(label),
        };
        return link && onSelect ? (
          <button
            key={at}
            {...shared}
            type="button"
            tabIndex={-1}
            aria-pressed={sameLink(link, selected)}
            onClick={() => onSelect(link)}
          >
            {text}
          </button>
        ) : (
          <span key={at} {...shared}>
            {text}
          </span>
        );
      })}
    </ViewportPortal>
  );
});

import { useState } from "react";
import { useStartDrag } from "./canvas/dragging";
import { TypeIcon } from "./canvas/TypeIcon";
import { useEditor } from "./context";
import { FLOW } from "./model/outline";
import { type Schema, summaryOf, taskTypes } from "./model/schema";
import { placeAfter } from "./model/structure";

const GROUPS = { action: "Actions", block: "Blocks", loop: "Loops", wait: "Waits", ending: "Endings" };
const COMMON = ["Http", "Function", "Log", "If", "Shield", "ForEach", "Approval"];

export interface Offer {
  type: string;
  group: string;
  summary: string;
}

/** Every task type, with the most used ones first. */
export function offersOf(schema: Schema): Offer[] {
  const types = taskTypes(schema);
  const offer = (group: string) => (type: Schema) => ({
    type: type.title ?? "",
    group,
    summary: summaryOf(type),
  });
  const rest = types.filter((type) => !COMMON.includes(type.title ?? ""));
  return [
    ...COMMON.flatMap((name) => types.filter((type) => type.title === name)).map(offer("Common")),
    ...Object.entries(GROUPS).flatMap(([category, group]) =>
      rest.filter((type) => type["x-category"] === category).map(offer(group)),
    ),
  ];
}

export function Palette({ selected }: { selected?: string }) {
  const { schema, outline, commands } = useEditor();
  const startDrag = useStartDrag();
  const [search, setSearch] = useState("");
  const offers = offersOf(schema).filter(({ type, summary }) =>
    `${type} ${summary}`.toLowerCase().includes(search.trim().toLowerCase()),
  );
  const place = placeAfter(outline.tasks.get(selected ?? FLOW) ?? outline.flow);
  return (
    <section className="palette" aria-label="Palette">
      <input
        type="search"
        aria-label="Search the task types"
        placeholder="Search types"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
      />
      <div className="palette-list">
        {offers.map(({ type, group, summary }, at) => [
          group !== offers[at - 1]?.group && <h2 key={`(${group})`}>{group}</h2>,
          <button
            key={type}
            type="button"
            title={summary}
            onPointerDown={(event) => startDrag(event, { kind: "type", type })}
            onClick={() => commands.add(type, place)}
          >
            <TypeIcon type={type} />
            <span className="truncate">{type}</span>
          </button>,
        ])}
        {!offers.length && <p className="muted">No type matches.</p>}
      </div>
    </section>
  );
}

/** The keyboard's way to do what dragging does: choose a type, a task or a place from a list. */

import { useEffect, useId, useState } from "react";
import { Dialog } from "../ui";
import { cardElement } from "./canvas/Board";
import { detailOf } from "./canvas/looks";
import { TypeIcon } from "./canvas/TypeIcon";
import type { Question } from "./commands";
import { type Editor, useEditor } from "./context";
import { FLOW, isBeside, isInside, isShielded, type Task } from "./model/outline";
import { placeAfter, placeIn } from "./model/structure";
import { offersOf } from "./Palette";

interface Choice {
  label: string;
  detail: string;
  type: string;
  choose(): unknown;
}

const MOST_LISTED = 100;

function choicesFor(question: Question, { outline, schema, commands }: Editor): [string, Choice[]] {
  const tasks = [...outline.tasks.values()];
  const asChoice = (choose: (key: string) => unknown) => (task: Task) => ({
    label: task.id,
    detail: detailOf(task),
    type: task.type,
    choose: () => choose(task.key),
  });
  if (question.ask === "task")
    return ["Find a task", tasks.map(asChoice((task) => commands.select({ task })))];
  if (question.ask === "type") {
    const { destination } = question;
    return [
      "recovers" in destination ? `Add a recovery task for ${destination.recovers}` : "Add a task",
      offersOf(schema).map(({ type, summary }) => ({
        label: type,
        detail: summary,
        type,
        choose: () => commands.add(type, destination),
      })),
    ];
  }
  const task = outline.tasks.get(question.task) ?? outline.flow;
  if (question.ask === "place") {
    const places = tasks.filter((other) => !isInside(other, task)).flatMap((other) => placesAt(other));
    return [
      `Move ${task.id}`,
      places.map(({ place, ...rest }) => ({ ...rest, choose: () => commands.move(task.key, place) })),
    ];
  }
  const isNext = question.ask === "next";
  const shield = isShielded(task) ? task.lane?.owner : undefined;
  const errorBranch = shield && { owner: shield.key, keys: ["error"] };
  const destination = isNext ? { ...placeAfter(task), fork: true } : (errorBranch ?? { recovers: task.key });
  const siblings = task.lane?.tasks.filter((other) => other !== task) ?? [];
  return [
    isNext ? `After ${task.id}, go to` : `If ${task.id} fails, go to`,
    [
      {
        label: "A new task…",
        detail: "",
        type: "",
        choose: () => commands.ask({ ask: "type", destination }),
      },
      ...siblings.map(asChoice((to) => (isNext ? commands.connect : commands.linkOnError)(task.key, to))),
    ],
  ];
}

function placesAt(task: Task) {
  const name = task.key === FLOW ? "the flow" : task.id;
  const after =
    task.lane && task.lane.kind !== "single"
      ? [{ label: `After ${name}`, detail: "", place: placeAfter(task) }]
      : [];
  const inside = task.lanes
    .filter((lane) => lane.tasks.length || !isBeside(lane))
    .map((lane) => ({
      label: `Into ${name}`,
      detail: lane.label || (lane.kind === "single" ? "As its action" : "At the start"),
      place: placeIn(lane, { before: lane.tasks[0]?.key }),
    }));
  return [...after, ...inside].map((place) => ({ ...place, type: task.type }));
}

export function Picker({ question }: { question: Question }) {
  const editor = useEditor();
  const id = useId();
  const [search, setSearch] = useState("");
  const [active, setActive] = useState(0);
  const [title, all] = choicesFor(question, editor);
  const wanted = search.trim().toLowerCase();
  const rank = ({ label, detail }: Choice) => {
    const name = label.toLowerCase();
    return [
      name === wanted,
      name.startsWith(wanted),
      name.includes(wanted),
      `${name} ${detail.toLowerCase()}`.includes(wanted),
    ].indexOf(true);
  };
  const choices = all
    .filter((choice) => rank(choice) >= 0)
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MOST_LISTED);

  useEffect(
    () => void document.getElementById(id + active)?.scrollIntoView({ block: "nearest" }),
    [id, active],
  );

  async function choose(choice?: Choice) {
    if (!choice) return;
    editor.commands.ask(undefined);
    await choice.choose();
    // The keyboard goes on from the task that is now selected.
    requestAnimationFrame(() => {
      const key = document.querySelector<HTMLElement>('[data-task][aria-pressed="true"]')?.dataset.task;
      const subject = "task" in question ? question.task : key;
      if (subject && !document.querySelector("dialog[open]"))
        cardElement(subject)?.focus({ preventScroll: true });
    });
  }

  return (
    <Dialog title={title} onClose={() => editor.commands.ask(undefined)}>
      <input
        role="combobox"
        aria-label="Search"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={choices.length ? id + active : undefined}
        placeholder="Type to search"
        value={search}
        onChange={({ target }) => {
          setSearch(target.value);
          setActive(0);
        }}
        onKeyDown={(event) => {
          const step = { ArrowDown: 1, ArrowUp: choices.length - 1 }[event.key];
          if (step === undefined && event.key !== "Enter") return;
          event.preventDefault();
          if (step === undefined) void choose(choices[active]);
          else setActive((active + step) % (choices.length || 1));
        }}
      />
      <div className="picker">
        <div id={id} role="listbox" aria-label={title}>
          {choices.map((choice, at) => (
            <div
              key={at}
              id={id + at}
              className="row"
              role="option"
              aria-selected={at === active}
              onClick={() => choose(choice)}
            >
              <TypeIcon type={choice.type} />
              <strong>{choice.label}</strong>
              <span className="muted truncate">{choice.detail}</span>
            </div>
          ))}
        </div>
        {!choices.length && <p className="muted">Nothing matches.</p>}
      </div>
    </Dialog>
  );
}

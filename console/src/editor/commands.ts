/** Everything that a user can do to the flow, whether by dragging, by a button or by a key. */

import { messageOf } from "../ui";
import { asList, type Data, same, targetOf } from "./model/data";
import type { Draft } from "./model/draft";
import type { LinkRef } from "./model/drawing";
import { connect, disconnect, linkOnError, removeLink, startsOf } from "./model/edges";
import { type Edit, Refused, rename } from "./model/edit";
import { FLOW, freshId, type Outline, readOutline } from "./model/outline";
import { idStemOf, newTask } from "./model/schema";
import { addRecovery, addTask, moveTask, type Place, placeAfter, removeTask } from "./model/structure";
import { wrapInShield } from "./model/structure";
import { rewrite, toYaml } from "./model/text";
import { type Files, validate } from "./server";

/** `firstKey` is the key that a task had when it was selected, if it has been renamed since. */
export type Selection =
  { task: string; firstKey?: string; link?: undefined } | { task?: undefined; link: LinkRef };

/** Where a new task goes: to a place, or onto the error path of a task. */
export type Destination = Place | { recovers: string };

/** Something to be chosen from a list before a command can run. */
export type Question =
  | { ask: "type"; destination: Destination }
  | { ask: "next" | "recovery" | "place"; task: string }
  | { ask: "task" };

export interface Message {
  text: string;
  tone: "danger" | "warning";
}

interface Surroundings {
  draft: Draft;
  files: Files;
  select(selection?: Selection): void;
  renamed(key: string, id: string): void;
  ask(question?: Question): void;
  say(message?: Message): void;
}

/** A draft may have problems. These two are the ones that a gesture is refused for. */
const UNSHIELDABLE = /a Shield('s task)? cannot.*/s;
const CYCLE = /^.* has a cycle.*/s;

export type Commands = ReturnType<typeof createCommands>;

export function createCommands({ draft, files, select, renamed, ask, say }: Surroundings) {
  function outline(): Outline {
    const current = readOutline(draft.text);
    if (!current) throw new Refused("Mend the YAML first.");
    return current;
  }

  /** Turns what an action throws into a message. */
  const explained =
    <Arguments extends unknown[]>(action: (...values: Arguments) => unknown) =>
    async (...values: Arguments): Promise<void> => {
      try {
        say(undefined);
        await action(...values);
      } catch (error) {
        say({ text: messageOf(error), tone: "danger" });
      }
    };

  async function refuse(source: string, objection: RegExp): Promise<void> {
    const { problems } = await validate(source, files);
    const reason = problems.map(({ message }) => objection.exec(message)?.[0]).find(Boolean);
    if (reason) throw new Refused(`${reason}.`);
  }

  /** Asks about the task alone, so that the answer is the same whatever else the draft lacks. */
  function mayShield(task: Data): Promise<void> {
    const alone = { ...task, id: "probe", next: undefined };
    const probe = toYaml({ id: "probe", tasks: [{ id: "probe_shield", type: "Shield", task: alone }] });
    return refuse(probe, UNSHIELDABLE);
  }

  const isShieldPlace = (place: Place) => same(place.keys, ["task"]);

  function apply(edit: Edit, subject?: string): void {
    const before = outline();
    draft.set(rewrite(draft.text, edit), subject);
    const loose = looseTask(before, outline());
    if (loose)
      say({
        text: `Nothing leads to '${loose}' now, so it starts as soon as its block does.`,
        tone: "warning",
      });
  }

  async function applyEdge(edit: Edit): Promise<void> {
    await refuse(rewrite(draft.text, edit), CYCLE);
    apply(edit);
  }

  const taskOf = (key: string) => outline().tasks.get(key) ?? outline().flow;

  return {
    select,
    ask(question?: Question) {
      if (question) say(undefined);
      ask(question);
    },
    /** Edits with the same `subject` that follow each other quickly are undone together. */
    edit: explained(apply),
    editEdges: explained(applyEdge),

    addAfter: explained((key: string) => ask({ ask: "type", destination: placeAfter(taskOf(key)) })),

    add: explained(async (type: string, destination: Destination) => {
      const id = freshId(outline(), idStemOf(type));
      const task = newTask(type, id);
      if ("recovers" in destination) apply(addRecovery(destination.recovers, task));
      else {
        if (isShieldPlace(destination)) await mayShield(task);
        apply(addTask(task, destination));
      }
      select({ task: id });
    }),

    move: explained(async (key: string, place: Place) => {
      if (isShieldPlace(place)) await mayShield(taskOf(key).data);
      apply(moveTask(key, place));
    }),

    shield: explained(async (key: string) => {
      await mayShield(taskOf(key).data);
      apply(wrapInShield(key));
    }),

    remove: explained((key: string) => {
      apply(removeTask(key));
      select(undefined);
    }),

    rename: explained((key: string, id: string) => {
      apply(rename(key, id));
      if (key !== FLOW) renamed(key, id);
    }),

    connect: explained((from: string, to: string) => applyEdge(connect(from, to))),

    linkOnError: explained(async (from: string, to: string) => {
      await applyEdge(linkOnError(from, to));
      const index = asList(taskOf(from).data.onError).findLastIndex((link) => targetOf(link) === to);
      if (index >= 0) select({ link: { from, to, index } });
    }),

    unlink: explained(({ from, to = "", index }: LinkRef) =>
      apply(index === undefined ? disconnect(from, to) : removeLink(from, index)),
    ),
  };
}

/** A task of a Graph that has lost its last incoming edge, and so adds to those that start at once. */
function looseTask(before: Outline, after: Outline): string | undefined {
  for (const { key, lanes } of after.tasks.values()) {
    const [lane, old] = [lanes[0], before.tasks.get(key)?.lanes[0]];
    if (lane?.kind !== "graph" || old?.kind !== "graph") continue;
    const started = startsOf(old).map((task) => task.key);
    const starts = startsOf(lane);
    const loose = starts.find((task) => before.tasks.has(task.key) && !started.includes(task.key));
    if (loose && starts.length > started.length) return loose.id;
  }
  return undefined;
}

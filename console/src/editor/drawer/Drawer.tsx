import "./drawer.css";
import { Cable, CornerDownRight, Move, Plus, Shield, Trash2, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button, messageOf, Notice, Tabs } from "../../ui";
import { cardElement } from "../canvas/Board";
import { nameOf } from "../canvas/looks";
import { TypeIcon } from "../canvas/TypeIcon";
import type { Selection } from "../commands";
import { useEditor } from "../context";
import { asList } from "../model/data";
import { successorsOf } from "../model/edges";
import { FLOW, isEnding, isShielded, type Task } from "../model/outline";
import { schemaOfTask } from "../model/schema";
import { taskOf } from "../rehearsal/findings";
import { FlawNotice } from "../rehearsal/FlawNotice";
import { Configure } from "./Configure";
import { ErrorHandling } from "./ErrorHandling";
import { Edge, ErrorLink } from "./Links";
import { TestAndDebug } from "./TestAndDebug";

const TABS = [
  { id: "configure", label: "Configure", Panel: Configure },
  { id: "errors", label: "Error handling", Panel: ErrorHandling },
  { id: "test", label: "Test & Debug", Panel: TestAndDebug },
] as const;

export function Drawer({ selection }: { selection: Selection }) {
  const { outline, commands, readOnly } = useEditor();
  const task = outline.tasks.get(selection.link ? selection.link.from : selection.task);
  if (!task) return null;
  if (!selection.link) return <TaskDrawer task={task} identity={selection.firstKey ?? task.key} />;
  const { to = "", index } = selection.link;
  const exists =
    index === undefined ? successorsOf(task).includes(to) : index < asList(task.data.onError).length;
  if (!exists) return null;
  return (
    <Shell
      task={task}
      title={index === undefined ? "Edge" : "Error link"}
      subtitle={`From ${task.id}${to && ` to ${to}`}`}
    >
      <fieldset className="drawer-section stack" disabled={readOnly}>
        {index === undefined ? (
          <Edge key={`${task.key} ${to}`} task={task} to={to} />
        ) : (
          <ErrorLink
            key={`${task.key} ${index}`}
            task={task}
            index={index}
            onRemoved={() => commands.select({ task: task.key })}
          />
        )}
      </fieldset>
    </Shell>
  );
}

function Shell({
  task,
  title,
  subtitle,
  children,
}: {
  task: Task;
  title: string;
  subtitle: string;
  children: ReactNode;
}) {
  const { commands } = useEditor();
  function close() {
    cardElement(task.key)?.focus({ preventScroll: true });
    commands.select(undefined);
  }
  return (
    <aside
      className="drawer"
      aria-label="Details"
      onKeyDown={(event) => event.key === "Escape" && !event.defaultPrevented && close()}
    >
      <header className="row">
        <TypeIcon type={task.type} />
        <div className="task-words">
          <h2 className="truncate">{title}</h2>
          <span className="truncate">{subtitle}</span>
        </div>
        <Button variant="ghost" icon={X} aria-label="Close the details" onClick={close} />
      </header>
      {children}
    </aside>
  );
}

function TaskDrawer({ task, identity }: { task: Task; identity: string }) {
  const { schema: root, validation, flaws, readOnly } = useEditor();
  const [chosen, choose] = useState("configure");
  const schema = task.key === FLOW ? root : schemaOfTask(root, task.data);
  const tabs = task.key === FLOW ? TABS.slice(0, 2) : TABS;
  const { id, Panel } = tabs.find((tab) => tab.id === chosen) ?? TABS[0];
  const findings = validation?.findings.filter((finding) => finding.task === task.key && !finding.flaw) ?? [];
  const ownFlaws = flaws.filter((flaw) => taskOf(flaw) === task.key);
  return (
    <Shell task={task} title={nameOf(task)} subtitle={task.type}>
      {!readOnly && task.key !== FLOW && <Actions task={task} />}
      <Tabs label="Settings" tabs={tabs} selected={id} onSelect={(tab) => choose(tab)}>
        <div
          key={`${identity} ${task.type} ${id}`}
          className="drawer-body"
          tabIndex={readOnly ? 0 : undefined}
        >
          <fieldset disabled={readOnly}>
            {schema ? (
              <Panel task={task} schema={schema} />
            ) : (
              <p className="drawer-section muted">There is no form for this type. Edit it in the YAML.</p>
            )}
          </fieldset>
        </div>
      </Tabs>
      {findings.length + ownFlaws.length > 0 && (
        <footer className="stack" tabIndex={0}>
          {findings.map(({ severity, message }, at) => (
            <Notice key={at} tone={severity === "error" ? "danger" : "warning"}>
              {messageOf(message)}
            </Notice>
          ))}
          {ownFlaws.map((flaw) => (
            <FlawNotice key={`${task.key} ${flaw.message}`} flaw={flaw} />
          ))}
        </footer>
      )}
    </Shell>
  );
}

function Actions({ task }: { task: Task }) {
  const { commands } = useEditor();
  const { key } = task;
  const leads = !isEnding(task) && !isShielded(task);
  const actions = [
    [true, Plus, "Add", "Add a task after it", "A", () => commands.addAfter(key)],
    [
      leads,
      CornerDownRight,
      "Connect",
      "Connect it to a task",
      "C",
      () => commands.ask({ ask: "next", task: key }),
    ],
    [
      leads,
      Cable,
      "On error",
      "On error, go to a task",
      "E",
      () => commands.ask({ ask: "recovery", task: key }),
    ],
    [true, Move, "Move", "Move it", "M", () => commands.ask({ ask: "place", task: key })],
    [leads, Shield, "Shield", "Shield it", "S", () => commands.shield(key)],
    [true, Trash2, "", "Delete it", "Delete", () => commands.remove(key)],
  ] as const;
  return (
    <div className="drawer-actions" role="group" aria-label="Actions">
      {actions.map(
        ([applies, icon, word, name, shortcut, run]) =>
          applies && (
            <Button
              key={name}
              variant="ghost"
              small
              icon={icon}
              aria-label={name}
              title={`${name} (${shortcut})`}
              onClick={run}
            >
              {word}
            </Button>
          ),
      )}
    </div>
  );
}

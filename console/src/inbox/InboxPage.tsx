import {
  Bell,
  Check,
  CheckCheck,
  CirclePause,
  ClipboardList,
  Hand,
  Inbox,
  ListTodo,
  ShieldAlert,
  Undo2,
  UserCheck,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import { api, unwrap, type Schemas } from "../api/client";
import type { Paged } from "../api/paged";
import { useMay } from "../api/session";
import { useAction } from "../api/useAction";
import { AnswerButtons, ReleaseButton, ResumeButton, SkipButton } from "../execution/operations/buttons";
import { taskName } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { Live } from "../shell/Live";
import { Page } from "../shell/Page";
import { Badge, Button, Empty, ErrorCode, ExecutionLink, Loaded, Tabs, Time } from "../ui";
import { useHeld, useNotifications, useTodos, useWaits } from "./queries";
import "./inbox.css";

export function InboxPage() {
  const [param, change] = useUrlState();
  const [waits, todos, notifications] = [useWaits(), useTodos(), useNotifications()];
  const held = useHeld();
  const unread = notifications.data?.filter((group) => group.unread) ?? [];
  const newest = notifications.data?.[0]?.notifications[0]?.id;
  const markAll = useAction(() =>
    unwrap(api.POST("/api/v1/inbox/notifications/read", { body: { through: newest } })),
  );
  const tabs = [
    { id: "waiting", label: "To answer", count: waits.data?.length },
    { id: "held", label: "Held", count: held.data?.length },
    { id: "todos", label: "To-dos", count: todos.data?.length },
    { id: "notifications", label: "Notifications", count: unread.length },
  ];
  const tab = tabs.find(({ id }) => id === param("tab"))?.id ?? "waiting";
  const canMark = tab === "notifications" && unread.length > 0;

  return (
    <Page
      title="Inbox"
      narrow
      actions={
        <>
          <Live />
          {canMark && (
            <Button icon={CheckCheck} onClick={() => markAll.mutate()}>
              Mark all as read
            </Button>
          )}
        </>
      }
    >
      <div className="card">
        <Tabs label="Inbox" tabs={tabs} selected={tab} onSelect={(tab) => change({ tab })}>
          {tab === "waiting" && (
            <List
              list={waits}
              empty={
                <Empty icon={Inbox} title="Nothing waits for you">
                  Approvals, forms and pauses that you can answer appear here.
                </Empty>
              }
            >
              {(wait) => <Wait key={`${wait.executionId} ${wait.taskId} ${wait.indexes}`} wait={wait} />}
            </List>
          )}
          {tab === "held" && (
            <List
              list={held}
              empty={
                <Empty icon={Hand} title="Nothing is held">
                  A task can hold its failure here until an operator decides.
                </Empty>
              }
            >
              {(task) => <Held key={`${task.executionId} ${task.taskId} ${task.indexes}`} task={task} />}
            </List>
          )}
          {tab === "todos" && (
            <List
              list={todos}
              empty={
                <Empty icon={ListTodo} title="Nothing to do">
                  A flow adds a to-do with a CreateTask task.
                </Empty>
              }
            >
              {(todo) => <Todo key={todo.id} todo={todo} />}
            </List>
          )}
          {tab === "notifications" && (
            <List
              list={notifications}
              empty={
                <Empty icon={Bell} title="No notifications">
                  You are told here when a shield catches a failure, a task is held or an undo fails, and of
                  new approvals and to-dos.
                </Empty>
              }
            >
              {(group) => <Notifications key={group.executionId} group={group} />}
            </List>
          )}
        </Tabs>
      </div>
    </Page>
  );
}

function List<Item>({
  list,
  empty,
  children,
}: {
  list: Paged<Item>;
  empty: ReactNode;
  children(item: Item): ReactNode;
}) {
  return (
    <Loaded query={list} what="the inbox">
      {(items) =>
        items.length ? (
          <ul className="lines">
            {items.map(children)}
            {list.hasMore && (
              <li>
                <Button onClick={() => list.more?.()}>Show more</Button>
              </li>
            )}
          </ul>
        ) : (
          empty
        )
      }
    </Loaded>
  );
}

interface EntryProps {
  icon: LucideIcon;
  source: { executionId: string; namespace: string; flowId: string };
  /** Follows the flow's name. */
  about: ReactNode;
  actions: ReactNode;
  children: ReactNode;
}

function Entry({ icon: Icon, source, about, actions, children }: EntryProps) {
  return (
    <li className="entry">
      <span className="entry-icon">
        <Icon size={15} />
      </span>
      <div>
        {children}
        <p className="muted entry-about">
          <ExecutionLink id={source.executionId} flow={source} /> · {about}
        </p>
      </div>
      <div className="row wrap">{actions}</div>
    </li>
  );
}

const WAITS = {
  approval: [UserCheck, "Approval"],
  form: [ClipboardList, "Form"],
  pause: [CirclePause, "Pause"],
} as const;

function Wait({ wait }: { wait: Schemas["OpenWait"] }) {
  const [icon, kind] = WAITS[wait.kind];
  const Buttons = wait.kind === "approval" ? AnswerButtons : ResumeButton;
  return (
    <Entry
      icon={icon}
      source={wait}
      about={
        <>
          {taskName(wait)} · <Time at={wait.since} />
          {wait.until && (
            <>
              {" "}
              · ends <Time at={wait.until} />
            </>
          )}
        </>
      }
      actions={<Buttons target={wait} message={wait.message} />}
    >
      <p className="prose entry-text">{wait.message || `${kind} at ${taskName(wait)}`}</p>
    </Entry>
  );
}

function Held({ task }: { task: Schemas["HeldTask"] }) {
  const mayOperate = useMay()("operator", task.namespace);
  return (
    <Entry
      icon={Hand}
      source={task}
      about={
        <>
          {taskName(task)} · <Time at={task.since} />
        </>
      }
      actions={
        mayOperate && (
          <>
            <ReleaseButton target={task} how="retry" mayHaveHappened={task.mayHaveHappened} />
            {task.skippable && <SkipButton target={task} />}
            <ReleaseButton target={task} how="fail" />
          </>
        )
      }
    >
      <p className="prose entry-text">
        {task.error && <ErrorCode code={task.error.code} />} {task.error?.message}
      </p>
      {task.mayHaveHappened && <p>The call got no answer, and may have taken effect.</p>}
    </Entry>
  );
}

function Todo({ todo }: { todo: Schemas["Todo"] }) {
  const complete = useAction(async () => {
    await unwrap(
      api.POST("/api/v1/inbox/todos/{todo_id}/complete", { params: { path: { todo_id: todo.id } } }),
    );
    return "The to-do is done.";
  });
  return (
    <Entry
      icon={ListTodo}
      source={todo}
      about={
        <>
          {todo.assignee && `for ${todo.mine ? "you" : todo.assignee} · `}
          <Time at={todo.createdAt} />
        </>
      }
      actions={
        todo.mayComplete && (
          <Button icon={Check} busy={complete.isPending} onClick={() => complete.mutate()}>
            Mark as done
          </Button>
        )
      }
    >
      <p className="prose entry-text">{todo.title}</p>
    </Entry>
  );
}

const NOTIFICATIONS: Record<string, LucideIcon> = {
  shield: ShieldAlert,
  approval: UserCheck,
  todo: ListTodo,
  hold: Hand,
  undo: Undo2,
};

function Notifications({ group }: { group: Schemas["NotificationGroup"] }) {
  const [newest] = group.notifications;
  const body = { executionId: group.executionId, through: newest?.id };
  const markRead = useAction(() => unwrap(api.POST("/api/v1/inbox/notifications/read", { body })));
  const unlisted = group.total - group.notifications.length;
  return (
    <Entry
      icon={NOTIFICATIONS[newest?.kind ?? ""] ?? Bell}
      source={group}
      about={
        <>
          {newest && <Time at={newest.at} />}
          {unlisted > 0 && ` · ${unlisted} more`}
        </>
      }
      actions={
        group.unread > 0 && (
          <>
            <Badge tone="accent">New</Badge>
            <Button variant="ghost" onClick={() => markRead.mutate()}>
              Mark as read
            </Button>
          </>
        )
      }
    >
      {group.notifications.map((each) => (
        <p key={each.id} className={each.read ? "prose muted" : "prose entry-text"}>
          {each.kind === "hold" && `${each.taskId} failed, and was held. `}
          {each.kind === "shield" && `${each.taskId} caught a failure. `}
          {each.text || each.taskId}
        </p>
      ))}
    </Entry>
  );
}

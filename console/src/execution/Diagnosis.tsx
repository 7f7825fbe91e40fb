import type { ReactNode } from "react";
import { plural, taskName } from "../lib/format";
import { ErrorCode, ExecutionLink, lookOf, StateIcon, Time } from "../ui";
import { stepsFor } from "./findings";
import { StepButton } from "./operations/buttons";
import type { Overview } from "./queries";
import { decisionText, verificationText, type TaskRun } from "./runs";
import { Undone } from "./Undone";

interface Props {
  execution: Overview;
  runs: TaskRun[];
  found: TaskRun[];
  onSelect(run: number): void;
}

const MOST_SHOWN = 3;

/** What is wrong or awaited, why, and what can be done about it. */
export function Diagnosis({ execution, runs, found, onSelect }: Props) {
  const { state, error, failedUndos } = execution;
  const restart = execution.nextSteps.find((step) => step.action === "restart");
  const restartButton = restart && <StepButton execution={execution} step={restart} />;
  const stop = ["KILLED", "CANCELLED"].includes(state);
  if (!found.length && !error && !restart && !stop && !failedUndos.length) return null;

  const kill = execution.activity.findLast((each) => each.kind === "kill");
  const undoError = runs.find(
    (run) => run.branch === "undo" && run.state === "FAILED" && !run.handled,
  )?.error;
  const isExplained = found.length > 0 && !stop;
  return (
    <section
      className="diagnosis stack"
      aria-label="What happened"
      data-tone={lookOf(execution.endedAt ? state : (found[0]?.state ?? state)).tone}
    >
      {!isExplained && (
        <Item
          state={state}
          title={
            error?.taskId
              ? `${error.taskId} failed`
              : `${lookOf(state).label}${stop && kill?.by ? ` by ${kill.by}` : ""}`
          }
          actions={restartButton}
        >
          {error && <Message error={error} />}
          {stop && kill?.text && <p className="prose message">{kill.text}</p>}
        </Item>
      )}
      {found.slice(0, MOST_SHOWN).map((run, index) => (
        <Item
          key={run.number}
          state={run.state}
          title={
            <>
              <button type="button" className="text-button" onClick={() => onSelect(run.number)}>
                {taskName(run)}
              </button>{" "}
              {predicament(run)}
            </>
          }
          actions={
            <>
              {stepsFor(execution, run).map((step) => (
                <StepButton key={step.action} {...{ execution, step, run }} />
              ))}
              {isExplained && index === 0 && restartButton}
            </>
          }
        >
          <Explanation run={run} />
        </Item>
      ))}
      {found.length > MOST_SHOWN && (
        <p className="muted">
          And {plural(found.length - MOST_SHOWN, "more task run")}: select one in the Gantt chart to act on
          it.
        </p>
      )}
      {failedUndos.length > 0 && (
        <Item state="FAILED" title={`The undo of ${failedUndos.join(", ")} failed`} actions={null}>
          {undoError && <Message error={undoError} />}
          <p>
            <strong className="caution">
              Its effect may still be in place. Check, and take it back by hand.
            </strong>
          </p>
        </Item>
      )}
      <Undone runs={runs} />
    </section>
  );
}

function predicament({ state, type, attempts, wait, held }: TaskRun): string {
  if (held) return "failed, and is held for an operator";
  if (state === "RETRYING")
    return `has failed ${attempts.length === 1 ? "once" : `${attempts.length} times`}, and will be tried again`;
  if (state !== "PAUSED") return attempts.length > 1 ? `failed after ${attempts.length} attempts` : "failed";
  if (type === "Approval") return "waits for approval";
  if (wait?.signal) return `waits for the signal ${wait.signal}`;
  return attempts.at(-1)?.childId ? "waits for its child execution" : "is waiting";
}

function Explanation({ run }: { run: TaskRun }) {
  const last = run.attempts.at(-1);
  const error = run.error ?? last?.error;
  const decision = last && decisionText(last);
  const verification = last && verificationText(last);
  return (
    <>
      {error && <Message error={error} />}
      {run.wait?.message && <p className="prose message">{run.wait.message}</p>}
      <p className="muted">
        {verification && `${verification}. `}
        {decision && `${decision}. `}
        {run.state === "RETRYING" && last?.retryAt && (
          <>
            Next attempt <Time at={last.retryAt} />.{" "}
          </>
        )}
        {run.handled && "The flow carried on. "}
        {!!run.wait?.approvers.length && `Only ${run.wait.approvers.join(", ")} can answer. `}
        {run.wait?.until && (
          <>
            The wait ends <Time at={run.wait.until} />.{" "}
          </>
        )}
        {error && last?.childId && (
          <>
            It came from the child execution <ExecutionLink id={last.childId} />.{" "}
          </>
        )}
        {run.mayHaveHappened && (
          <strong className="caution">The call got no answer, and may have taken effect.</strong>
        )}
      </p>
    </>
  );
}

function Message({ error }: { error: { code: string; message: string } }) {
  return (
    <p className="prose message">
      <ErrorCode code={error.code} />
      {error.message}
    </p>
  );
}

function Item({
  state,
  title,
  actions,
  children,
}: {
  state: string;
  title: ReactNode;
  actions: ReactNode;
  children: ReactNode;
}) {
  return (
    <div className="diagnosis-item">
      <StateIcon state={state} size={17} />
      <div className="stack">
        <h2>{title}</h2>
        {children}
      </div>
      <div className="row wrap">{actions}</div>
    </div>
  );
}

import { Check, OctagonX, Play, Radio, Repeat, RotateCcw, SkipForward, X } from "lucide-react";
import type { ComponentProps } from "react";
import { Link } from "react-router";
import { useMay, useMe } from "../../api/session";
import { executionPath } from "../../lib/links";
import { DialogButton } from "../../ui";
import type { Overview, Step } from "../queries";
import type { TaskRun } from "../runs";
import { AnswerDialog, KillDialog, ReleaseDialog, ResumeDialog, SignalDialog, SkipDialog } from "./dialogs";
import { RerunDialog } from "./RerunDialog";

export function AnswerButtons({
  target,
  message,
}: {
  target: Omit<Step, "action">;
  message?: string | null;
}) {
  return (
    <>
      <DialogButton
        variant="primary"
        icon={Check}
        dialog={(onClose) => <AnswerDialog answer="approve" {...{ target, message, onClose }} />}
      >
        Approve
      </DialogButton>
      <DialogButton
        icon={X}
        dialog={(onClose) => <AnswerDialog answer="reject" {...{ target, message, onClose }} />}
      >
        Reject
      </DialogButton>
    </>
  );
}

export function ResumeButton({ target, message }: { target: Omit<Step, "action">; message?: string | null }) {
  return (
    <DialogButton
      variant="primary"
      icon={Play}
      dialog={(onClose) => <ResumeDialog {...{ target, message, onClose }} />}
    >
      {target.schema ? "Fill in" : "Resume"}
    </DialogButton>
  );
}

export function SkipButton({ target }: { target: Omit<Step, "action"> }) {
  return (
    <DialogButton icon={SkipForward} dialog={(onClose) => <SkipDialog {...{ target, onClose }} />}>
      Skip node
    </DialogButton>
  );
}

export function ReleaseButton(props: Omit<ComponentProps<typeof ReleaseDialog>, "onClose">) {
  const isRetry = props.how === "retry";
  return (
    <DialogButton
      variant={isRetry ? "primary" : "default"}
      icon={isRetry ? RotateCcw : X}
      dialog={(onClose) => <ReleaseDialog {...props} onClose={onClose} />}
    >
      {isRetry ? "Retry" : "Let it fail"}
    </DialogButton>
  );
}

/** The button for one of the execution's next steps, if this user may take it. */
export function StepButton({ execution, step, run }: { execution: Overview; step: Step; run?: TaskRun }) {
  const me = useMe();
  const mayOperate = useMay()("operator", execution.namespace);
  const { message, approvers = [] } = run?.wait ?? {};
  const isNamed = approvers.some((each) => [me.name, me.email].includes(each.trim().toLowerCase()));

  if (step.action === "child")
    return (
      <Link className="button" to={executionPath(step.executionId)}>
        Open the child
      </Link>
    );
  if (step.action === "approve")
    return (approvers.length ? isNamed : mayOperate) && <AnswerButtons target={step} message={message} />;
  if (!mayOperate) return null;
  switch (step.action) {
    case "skip":
      return <SkipButton target={step} />;
    case "resume":
      return <ResumeButton target={step} message={message} />;
    case "signal":
      return (
        <DialogButton icon={Radio} dialog={(onClose) => <SignalDialog target={step} onClose={onClose} />}>
          Send the signal
        </DialogButton>
      );
    case "retry":
    case "fail":
      return <ReleaseButton target={step} how={step.action} mayHaveHappened={run?.mayHaveHappened} />;
    case "restart":
      return (
        <DialogButton
          variant="primary"
          icon={RotateCcw}
          dialog={(onClose) => <RerunDialog kind="restart" {...{ execution, onClose }} />}
        >
          Restart
        </DialogButton>
      );
  }
}

export function ReplayButton({ execution, from }: { execution: Overview; from?: TaskRun }) {
  if (!useMay()("operator", execution.namespace) || !execution.done) return null;
  return (
    <DialogButton
      icon={Repeat}
      dialog={(onClose) => <RerunDialog kind="replay" {...{ execution, from, onClose }} />}
    >
      {from ? "Replay from here" : "Replay"}
    </DialogButton>
  );
}

export function KillButton({ execution: { id, namespace, state, endedAt } }: { execution: Overview }) {
  if (!useMay()("operator", namespace) || endedAt) return null;
  return (
    <DialogButton
      icon={OctagonX}
      dialog={(onClose) => <KillDialog id={id} again={state === "KILLING"} onClose={onClose} />}
    >
      Kill
    </DialogButton>
  );
}

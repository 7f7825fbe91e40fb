import { useRef, useState } from "react";
import { api, unwrap } from "../api/client";
import { plural } from "../lib/format";
import { KILL_EXPLAINED, ReasonField } from "../execution/operations/parts";
import { ActionDialog, Dialog, ExecutionLink, messageOf } from "../ui";

export type BulkAction = "restart" | "kill";

const WORDS = {
  restart: {
    verb: "Restart",
    done: "Restarted",
    intro:
      "Each runs again what failed or was killed, with fresh retry counts. Nothing that succeeded is repeated.",
  },
  kill: { verb: "Kill", done: "Killed", intro: KILL_EXPLAINED },
};
const MOST_IN_A_REQUEST = 1000;

interface Props {
  action: BulkAction;
  ids: string[];
  onDone(): void;
  onClose(): void;
}

export function BulkDialog({ action, ids, onDone, onClose }: Props) {
  const { verb, done, intro } = WORDS[action];
  const refused = useRef<[string, string][]>([]);
  const [report, setReport] = useState<[string, string][]>();
  const outcome = (refusals: number) => `${done} ${plural(ids.length - refusals, "execution")}`;

  if (report) {
    return (
      <Dialog title={`${outcome(report.length)}, and left ${report.length}`} onClose={onClose}>
        {report.map(([id, cause]) => (
          <p key={id}>
            <ExecutionLink id={id} /> {messageOf(cause)}
          </p>
        ))}
      </Dialog>
    );
  }
  return (
    <ActionDialog
      title={`${verb} ${plural(ids.length, "execution")}?`}
      verb={verb}
      danger={action === "kill"}
      intro={intro}
      onClose={() => (refused.current.length ? setReport(refused.current) : onClose())}
      act={async (field) => {
        refused.current = [];
        for (let from = 0; from < ids.length; from += MOST_IN_A_REQUEST) {
          const body = { ids: ids.slice(from, from + MOST_IN_A_REQUEST), reason: field("reason") || null };
          refused.current.push(
            ...Object.entries((await unwrap(api.POST(`/api/v1/bulk/${action}`, { body }))).refused),
          );
        }
        onDone();
        return refused.current.length ? undefined : `${outcome(0)}.`;
      }}
    >
      <ReasonField />
    </ActionDialog>
  );
}

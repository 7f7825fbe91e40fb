import { taskName } from "../lib/format";
import type { TaskRun } from "./runs";

const MOST_NAMED = 5;

export function Undone({ runs }: { runs: TaskRun[] }) {
  const undone = runs.filter((run) => run.undo === "SUCCESS");
  if (!undone.length) return null;
  const more = undone.length - MOST_NAMED;
  return (
    <p className="muted undone">
      Taken back by undo: {undone.slice(0, MOST_NAMED).map(taskName).join(", ")}
      {more > 0 && ` and ${more} more`}.
    </p>
  );
}

import { useMemo } from "react";
import { parseDocument, visit } from "yaml";
import { hasContent, Json } from "../ui";
import { useSource, type Overview } from "./queries";

function taskText(source: string, taskId: string): string | undefined {
  let text: string | undefined;
  visit(parseDocument(source), {
    Map(_, map) {
      if (map.get("id") !== taskId || !map.has("type") || !map.range) return undefined;
      const [from, to] = map.range;
      const indent = new RegExp(`\\n {0,${from - source.lastIndexOf("\n", from) - 1}}`, "g");
      text = source.slice(from, to).replace(indent, "\n").trimEnd();
      return visit.SKIP;
    },
    Pair: (_, pair, path) =>
      path.length === 2 && ["inputs", "outputs", "triggers"].includes(String(pair.key))
        ? visit.SKIP
        : undefined,
  });
  return text;
}

/** What the task was given: its keys in the revision that ran, and the inputs that they could read. */
export default function Definition({ execution, taskId }: { execution: Overview; taskId: string }) {
  const source = useSource(execution).data?.source;
  const text = useMemo(() => source && taskText(source, taskId), [source, taskId]);
  return (
    <>
      {text && <Json label="Definition" value={text} />}
      {hasContent(execution.inputs) && <Json label="Execution's inputs" value={execution.inputs} />}
    </>
  );
}

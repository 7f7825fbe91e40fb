import { unifiedMergeView } from "@codemirror/merge";
import { EditorView, lineNumbers } from "@codemirror/view";
import { useMemo } from "react";
import { Code } from "./Code";

/** Lines that only `from` has are struck through; those that only `to` has are marked in the gutter. */
export function Diff({ label, from, to }: { label: string; from: string; to: string }) {
  const extensions = useMemo(() => {
    const collapseUnchanged = from === to ? undefined : { margin: 4 };
    return [
      lineNumbers(),
      EditorView.lineWrapping,
      unifiedMergeView({ original: from, mergeControls: false, collapseUnchanged }),
    ];
  }, [from, to]);
  return (
    <Code
      label={label}
      language="yaml"
      className="code-box diff"
      value={to}
      readOnly
      extensions={extensions}
    />
  );
}

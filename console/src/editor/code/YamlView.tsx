/** The flow's text, with completion from the schema and the server's findings in place. */

import { acceptCompletion, autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { indentWithTab } from "@codemirror/commands";
import { foldGutter } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { useEffect, useMemo, useRef } from "react";
import { useEditor } from "../context";
import { suggest } from "../model/completion";
import type { Schema } from "../model/schema";
import { Code } from "./Code";

const completing = (schema: Schema) => (context: CompletionContext) => {
  const from = context.matchBefore(/\w*/)?.from ?? context.pos;
  if (!context.explicit && from === context.pos && !context.matchBefore(/(\btype: |\w\.)/)) return null;
  return {
    from,
    options: suggest(schema, context.state.doc.toString(), from, context.pos),
    validFor: /^\w*$/,
  };
};

interface Props {
  text: string;
  mayEdit: boolean;
  /** Each new object moves the cursor. */
  spot?: { offset: number; focus?: boolean };
  /** Called when the user moves the cursor. Keep it the same between renders. */
  onCursor(offset: number): void;
}

export function YamlView({ text, mayEdit, spot, onCursor }: Props) {
  const { draft, schema, validation } = useEditor();
  const view = useRef<EditorView>(null);
  const extensions = useMemo(
    () => [
      [lintGutter(), lineNumbers(), foldGutter(), highlightActiveLine()],
      autocompletion({ override: [completing(schema)], icons: false }),
      keymap.of([{ key: "Tab", run: acceptCompletion }, indentWithTab, ...searchKeymap]),
      EditorView.updateListener.of(({ transactions, state }) => {
        if (transactions.some((each) => each.isUserEvent("select"))) onCursor(state.selection.main.head);
      }),
    ],
    [schema, onCursor],
  );

  useEffect(() => {
    const editor = view.current;
    if (!editor || validation?.source !== text) return;
    const diagnostics = validation.findings.map(({ offset, severity, message }) => {
      const line = editor.state.doc.lineAt(offset);
      const length = /^[^:,]+/.exec(line.text.slice(offset - line.from))?.[0].length ?? 0;
      return { from: offset, to: offset + length, severity, message };
    });
    editor.dispatch(setDiagnostics(editor.state, diagnostics));
  }, [validation, text]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || !spot) return;
    const anchor = Math.min(spot.offset, editor.state.doc.length);
    editor.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    if (spot.focus) editor.focus();
  }, [spot]);

  return (
    <Code
      label="Flow YAML"
      language="yaml"
      className="code-page"
      value={text}
      readOnly={!mayEdit}
      extensions={extensions}
      viewRef={view}
      onChange={(typed) => draft.set(typed, "yaml")}
    />
  );
}

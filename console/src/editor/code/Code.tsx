import "./code.css";
import { closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { Annotation, EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { type RefObject, useEffect, useEffectEvent, useRef } from "react";
import { languageNamed, look } from "./setup";

interface Props {
  label: string;
  language: string;
  value: string;
  readOnly?: boolean;
  className?: string;
  /** Keep it the same between renders: another one starts the editor afresh. */
  extensions?: Extension;
  viewRef?: RefObject<EditorView | null>;
  onChange?(value: string): void;
  onBlur?(): void;
}

const fromOutside = Annotation.define<boolean>();

/** The one change that turns a text into another, so that the cursor and the folds around it stay. */
function difference(old: string, text: string) {
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (tail < shorter - head && old[old.length - 1 - tail] === text[text.length - 1 - tail]) tail++;
  return { from: head, to: old.length - tail, insert: text.slice(head, text.length - tail) };
}

/** A code editor. It has no history of its own, as undo covers the whole flow. */
export function Code({
  label,
  language,
  value,
  readOnly = false,
  className = "code-box",
  extensions,
  viewRef,
  onChange,
  onBlur,
}: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const own = useRef<EditorView>(null);
  const view = viewRef ?? own;
  const currentValue = useEffectEvent(() => value);
  const changed = useEffectEvent((text: string) => onChange?.(text));

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: currentValue(),
      extensions: [
        extensions ?? [],
        look,
        languageNamed(language),
        [bracketMatching(), closeBrackets(), indentOnInput(), keymap.of(defaultKeymap)],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(fromOutside)))
            changed(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, language, readOnly, extensions, view]);

  useEffect(() => {
    const shown = view.current?.state.doc.toString() ?? value;
    if (shown !== value)
      view.current?.dispatch({ changes: difference(shown, value), annotations: fromOutside.of(true) });
  }, [value, view]);

  return <div ref={parent} className={className} onBlur={onBlur} />;
}

/** What every code editor of the console has: its look, and the languages. */

import { javascript } from "@codemirror/lang-javascript";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const highlighting = HighlightStyle.define([
  { tag: [tags.propertyName, tags.definition(tags.propertyName)], color: "var(--accent)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--success)" },
  { tag: [tags.keyword, tags.labelName], color: "var(--waiting)" },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--warning)" },
  { tag: [tags.comment], color: "var(--text-muted)", fontStyle: "italic" },
  { tag: [tags.punctuation, tags.separator], color: "var(--text-muted)" },
]);

const tint = (colour: string, share: number) => `color-mix(in srgb, var(--${colour}) ${share}%, transparent)`;
const panel = { background: "var(--surface)", color: "var(--text)", borderColor: "var(--border)" };

const theme = EditorView.theme({
  "&": { fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters": { ...panel, color: "var(--text-muted)", border: "none" },
  ".cm-activeLine": { background: tint("accent", 6) },
  ".cm-placeholder": { color: "var(--text-muted)" },
  ".cm-panels": panel,
  ".cm-textfield, .cm-button": { ...panel, fontSize: "var(--text-xs)", borderRadius: "var(--radius)" },
  ".cm-tooltip": { ...panel, borderRadius: "var(--radius)", boxShadow: "var(--shadow)", maxWidth: "480px" },
  ".cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--accent-solid)" },
  ".cm-collapsedLines": {
    background: "var(--surface-hover) !important",
    color: "var(--text-muted) !important",
  },
  ".cm-collapsedLines::before, .cm-collapsedLines::after": { display: "none" },
  ".cm-changedText": { background: `${tint("success", 14)} !important` },
  ".cm-changedLine": { background: `${tint("success", 10)} !important` },
  ".cm-deletedChunk": { background: `${tint("danger", 10)} !important` },
  ".cm-deletedChunk del": { textDecoration: "line-through" },
});

export const look: Extension = [theme, syntaxHighlighting(highlighting)];

export function languageNamed(name: string): Extension {
  if (name === "typescript") return [javascript({ typescript: true }), EditorView.lineWrapping];
  return name === "yaml" ? yaml() : [];
}

import { createContext, use } from "react";
import type { Commands } from "./commands";
import type { Draft } from "./model/draft";
import type { Outline } from "./model/outline";
import type { Schema } from "./model/schema";
import type { Flaw } from "./rehearsal/findings";
import type { Failure } from "./rehearsal/queries";
import type { Files, Validation } from "./server";

export interface Editor {
  draft: Draft;
  /** The mapper files that are stored with the flow. */
  files: Files;
  outline: Outline;
  schema: Schema;
  validation?: Validation;
  /** The user may not edit the flow, or its text is not YAML just now. */
  readOnly: boolean;
  commands: Commands;
  /** What the drill found, while it is on. */
  flaws: Flaw[];
  /** Those being rehearsed. */
  failures?: Failure[];
  rehearse(failures?: Failure[]): void;
}

export const EditorContext = createContext<Editor | null>(null);

export function useEditor(): Editor {
  const editor = use(EditorContext);
  if (!editor) throw new Error("This is only for use inside the editor.");
  return editor;
}

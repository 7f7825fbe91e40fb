import { createContext, use } from "react";
import type { Commands } from "./commands";
import type { Draft } from "./model/draft";
import type { Outline } from "./model/outline";
import type { Schema } from "./model/schema";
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
}

export const EditorContext = createContext<Editor | null>(null);

export function useEditor(): Editor {
  const editor = use(EditorContext);
  if (!editor) throw new Error("This is only for use inside the editor.");
  return editor;
}

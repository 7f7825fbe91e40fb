import { useEditor } from "../context";
import type { Path } from "../model/data";
import { setValue } from "../model/edit";

/** Sets the keys of a task, or of a part of it. */
export function useKeys(task: string, above: Path = []) {
  const { commands } = useEditor();
  return (name: string, value: unknown) => {
    const keys = [...above, name];
    const isTyped = typeof value !== "boolean" && value !== undefined;
    void commands.edit(setValue(task, keys, value), isTyped ? [task, ...keys].join() : undefined);
  };
}

/** The palette, the canvas, the YAML and the drawer: four views of one text. */

import { ReactFlowProvider } from "@xyflow/react";
import { X } from "lucide-react";
import { useMemo, useState } from "react";
import { Button, Notice } from "../ui";
import { Canvas } from "./canvas/Canvas";
import { Dragging } from "./canvas/dragging";
import { YamlView } from "./code/YamlView";
import { createCommands, type Message, type Question, type Selection } from "./commands";
import { EditorContext } from "./context";
import { Drawer } from "./drawer/Drawer";
import type { Draft } from "./model/draft";
import { layOut } from "./model/layout";
import { FLOW, type Outline, outlineOf, rangeOf, readOutline, taskAt } from "./model/outline";
import type { Schema } from "./model/schema";
import { read } from "./model/text";
import { Palette } from "./Palette";
import { Picker } from "./Picker";
import { DrillSwitch } from "./rehearsal/DrillSwitch";
import { Timeline } from "./rehearsal/Timeline";
import { useRehearsals } from "./rehearsal/useRehearsals";
import { type Files, type Finding, useSettled, useValidation } from "./server";
import { StatusBar } from "./StatusBar";

export type View = "Canvas" | "Split" | "YAML";

interface Props {
  draft: Draft;
  text: string;
  files: Files;
  schema: Schema;
  mayEdit: boolean;
  isNew: boolean;
  view: View;
  question?: Question;
  message?: Message;
  showView(view: View): void;
  ask(question?: Question): void;
  say(message?: Message): void;
}

/** While the text is not YAML, the canvas keeps the last outline that it had. */
function useOutline(text: string): [Outline, boolean] {
  const outline = useMemo(() => readOutline(text), [text]);
  const [last, setLast] = useState(() => outline ?? outlineOf(read("")));
  if (outline && outline !== last) setLast(outline);
  return [outline ?? last, !outline];
}

export function Workspace(props: Props) {
  const { draft, text, files, schema, mayEdit, isNew, view, question, message, showView, ask, say } = props;
  const [selection, setSelection] = useState<Selection | undefined>(isNew ? { task: FLOW } : undefined);
  const [spot, setSpot] = useState<{ offset: number; focus?: boolean }>();
  // Typing in the YAML must not wait for the canvas. The drawer's controls need their value at once.
  const settled = useSettled(text, 200);
  const drawn = draft.subject === "yaml" ? settled : text;
  const [outline, isBroken] = useOutline(drawn);
  const [cursor, setCursor] = useState<number>();
  const pointedAt = useMemo(
    () =>
      view === "Split" && cursor !== undefined && !isBroken ? taskAt(drawn, outline, cursor).key : undefined,
    [view, cursor, isBroken, drawn, outline],
  );
  const readOnly = !mayEdit || isBroken;
  const drawing = useMemo(() => layOut(outline, mayEdit), [outline, mayEdit]);
  const { data: checked, error } = useValidation(text, files, mayEdit);
  const { validation, flaws, drill, failures, rehearse, outcome } = useRehearsals(checked, files);

  const commands = useMemo(() => {
    function select(chosen?: Selection) {
      setSelection(chosen);
      setCursor(undefined);
      const task = readOutline(draft.text)?.tasks.get(chosen?.task ?? "");
      const range = task && rangeOf(draft.text, task);
      if (range) setSpot({ offset: range[0] });
    }
    const renamed = (key: string, task: string) =>
      setSelection((now) => (now?.task === key ? { task, firstKey: now.firstKey ?? key } : now));
    return createCommands({ draft, files, select, renamed, ask, say });
  }, [draft, files, ask, say]);

  const editor = useMemo(
    () => ({ draft, files, outline, schema, validation, readOnly, commands, flaws, failures, rehearse }),
    [draft, files, outline, schema, validation, readOnly, commands, flaws, failures, rehearse],
  );

  function show({ task, offset }: Finding) {
    if (task && view !== "YAML") setSelection({ task });
    if (!task && view === "Canvas") showView("Split");
    setSpot({ offset, focus: true });
  }

  return (
    <EditorContext value={editor}>
      <div className="workspace" data-view={view}>
        {view !== "YAML" && (
          <ReactFlowProvider>
            <Dragging drawing={drawing}>
              {mayEdit && <Palette selected={selection?.task} />}
              <div className="stage">
                <Canvas {...{ drawing, selection, pointedAt }} taskRuns={outcome.explanation?.taskRuns} />
                {failures && <Timeline failures={failures} {...outcome} />}
              </div>
            </Dragging>
          </ReactFlowProvider>
        )}
        {view !== "Canvas" && <YamlView text={text} mayEdit={mayEdit} spot={spot} onCursor={setCursor} />}
        {view !== "YAML" && selection && <Drawer selection={selection} />}
        <div className="workspace-notes stack">
          {isBroken && view !== "YAML" && (
            <Notice tone="warning">The text is not valid YAML, so the canvas shows it as it last was.</Notice>
          )}
          {message && (
            <Notice tone={message.tone}>
              <div className="row">
                <span className="grow">{message.text}</span>
                <Button variant="ghost" small icon={X} aria-label="Dismiss" onClick={() => say(undefined)} />
              </div>
            </Notice>
          )}
        </div>
      </div>
      {mayEdit && (
        <StatusBar findings={validation?.findings} error={error} showKeys={view !== "YAML"} onShow={show}>
          <DrillSwitch {...drill} />
        </StatusBar>
      )}
      {question && <Picker key={question.ask} question={question} />}
    </EditorContext>
  );
}

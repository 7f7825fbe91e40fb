import { useMemo, useState } from "react";
import type { Files, Validation } from "../server";
import { asWarnings, type Flaw } from "./findings";
import { type Failure, useDrill, useExplanation } from "./queries";

const NO_FLAWS: Flaw[] = [];

/** The drill and the "what if" of an editor. The `validation` that it gives has the drill's findings too. */
export function useRehearsals(checked: Validation | undefined, files: Files) {
  const [failures, rehearse] = useState<Failure[]>();
  const [isOn, setOn] = useState(false);
  const source = checked?.findings.some(({ severity }) => severity === "error") ? undefined : checked?.source;
  const hindrance = source === undefined ? "Mend the flow's problems first." : undefined;
  const explained = useExplanation(source, files, failures);
  const { data: report, error, isBusy } = useDrill(source, files, isOn);
  const flaws = report?.findings ?? NO_FLAWS;
  const validation = useMemo(
    () => checked && { ...checked, findings: [...checked.findings, ...asWarnings(flaws, checked.source)] },
    [checked, flaws],
  );
  return {
    validation,
    flaws,
    failures,
    rehearse,
    outcome: { explanation: explained.data, error: hindrance ?? explained.error },
    drill: { isOn, setOn, isBusy, report, error: hindrance ?? error },
  };
}

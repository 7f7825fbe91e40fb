import type { Tone } from "../../ui";
import { lookOfType } from "./looks";

export function TypeIcon({ type, tone }: { type: string; tone?: Tone }) {
  const { icon: Icon, tone: own } = lookOfType(type);
  return (
    <span className="type-icon" data-tone={tone ?? own}>
      <Icon size={15} />
    </span>
  );
}

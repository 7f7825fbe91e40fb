import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";
import { Button } from "./Button";

interface Toast {
  id: number;
  text: string;
  tone: "success" | "danger";
}

let shown: Toast[] = [];
let lastId = 0;
const listeners = new Set<() => void>();

function show(toasts: Toast[]) {
  shown = toasts;
  listeners.forEach((listener) => listener());
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

const dismiss = (id: number) => show(shown.filter((each) => each.id !== id));

/** Good news goes away by itself. Bad news stays until it is dismissed. */
export function toast(text: string, tone: Toast["tone"] = "success") {
  const id = ++lastId;
  show([...shown.slice(-3), { id, text, tone }]);
  if (tone === "success") setTimeout(() => dismiss(id), 4000);
}

export function Toasts() {
  const toasts = useSyncExternalStore(subscribe, () => shown);
  return (
    <div className="toasts stack" role="status">
      {toasts.map(({ id, text, tone }) => (
        <div key={id} className="toast row" data-tone={tone}>
          {tone === "success" ? <CircleCheck size={16} /> : <CircleAlert size={16} />}
          <span className="grow">{text}</span>
          <Button variant="ghost" small icon={X} aria-label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}

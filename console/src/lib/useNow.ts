import { useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
let now = Date.now();

setInterval(() => {
  now = Date.now();
  listeners.forEach((listener) => listener());
}, 1000);

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Something worked out from the time. The component renders again only when the result changes. */
export function useNow<Value extends string | number>(read: (now: number) => Value): Value {
  return useSyncExternalStore(subscribe, () => read(now));
}

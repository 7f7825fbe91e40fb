import { useSearchParams } from "react-router";

type Changes = Record<string, string | number | null | undefined>;

/** What a page shows lives in its address, so a link shows a colleague the same thing. */
export function useUrlState() {
  const [params, setParams] = useSearchParams();

  function change(changes: Changes) {
    // The address is ahead of `params` when two changes come before a render.
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, String(value));
      else next.delete(name);
    }
    setParams(next, { replace: true, preventScrollReset: true });
  }

  return [(name: string) => params.get(name) || undefined, change] as const;
}

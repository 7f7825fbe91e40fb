import { useId, type KeyboardEvent, type ReactNode } from "react";

interface Props<Id extends string> {
  label: string;
  tabs: readonly { id: Id; label: string; count?: number }[];
  selected: Id;
  onSelect: (id: NoInfer<Id>) => void;
  /** The selected tab's panel. */
  children?: ReactNode;
}

export function Tabs<Id extends string>({ label, tabs, selected, onSelect, children }: Props<Id>) {
  const base = useId();

  function move(event: KeyboardEvent) {
    const at = tabs.findIndex((tab) => tab.id === selected);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    const tab = to === undefined ? undefined : tabs.at(to);
    if (!tab) return;
    event.preventDefault();
    onSelect(tab.id);
    document.getElementById(base + tab.id)?.focus();
  }

  return (
    <>
      <div className="tabs" role="tablist" aria-label={label} onKeyDown={move}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            id={base + tab.id}
            type="button"
            role="tab"
            aria-selected={tab.id === selected}
            tabIndex={tab.id === selected ? 0 : -1}
            onClick={() => onSelect(tab.id)}
          >
            {tab.label}
            {!!tab.count && <span className="count">{tab.count.toLocaleString()}</span>}
          </button>
        ))}
      </div>
      {children && (
        <div className="tab-panel" role="tabpanel" aria-labelledby={base + selected}>
          {children}
        </div>
      )}
    </>
  );
}

import type { ReactNode } from "react";
import { useTitle } from "./useTitle";

interface Props {
  title: string;
  actions?: ReactNode;
  /** Its content fills the window and scrolls by itself. */
  fill?: boolean;
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, actions, fill, narrow, children }: Props) {
  useTitle(title);
  return (
    <div className={["page", fill && "fill", narrow && "narrow"].filter(Boolean).join(" ")}>
      <header className="row wrap">
        <h1 className="grow">{title}</h1>
        {actions}
      </header>
      {children}
    </div>
  );
}

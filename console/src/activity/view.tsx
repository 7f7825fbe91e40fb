import { Activity } from "lucide-react";
import type { ReactNode } from "react";
import { useUrlState } from "../lib/useUrlState";
import { Button, Empty, ErrorCode } from "../ui";

export interface ViewProps {
  flow: { namespace?: string; flowId?: string };
  flowFilter: ReactNode;
}

export function ErrorLine({ error }: { error: { code: string; message: string } }) {
  return (
    <>
      <ErrorCode code={error.code} />
      <span className="truncate muted" title={error.message}>
        {error.message}
      </span>
    </>
  );
}

export function NothingFound({ what, filters }: { what: string; filters: string[] }) {
  const [param, change] = useUrlState();
  if (!filters.some(param)) {
    return (
      <Empty icon={Activity} title={`No ${what} yet`}>
        They appear here as soon as a flow starts.
      </Empty>
    );
  }
  const clear = () => change(Object.fromEntries(filters.map((name) => [name, null])));
  return <Empty title={`No ${what} match`} action={<Button onClick={clear}>Clear the filters</Button>} />;
}

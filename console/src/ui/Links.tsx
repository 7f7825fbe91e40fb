import { Link } from "react-router";
import { shortId } from "../lib/format";
import { executionPath } from "../lib/links";

interface Props {
  id: string;
  flow?: { namespace: string; flowId: string };
  run?: number;
}

export function FlowName({ namespace, flowId }: { namespace: string; flowId: string }) {
  return (
    <>
      <span className="muted">{namespace}.</span>
      {flowId}
    </>
  );
}

/** Named by its flow if that is given, and otherwise by its id. */
export function ExecutionLink({ id, flow, run }: Props) {
  return (
    <Link to={executionPath(id, run)} className={flow ? "plain-link truncate" : "mono"} title={id}>
      {flow ? <FlowName {...flow} /> : shortId(id)}
    </Link>
  );
}

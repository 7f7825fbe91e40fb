import { Link } from "react-router";
import { ErrorLine } from "../activity/view";
import { BREAKER_STATES, Calls, isBlocking } from "../incidents/breakers";
import { useDependencies, useIncidents } from "../incidents/queries";
import { plural } from "../lib/format";
import { Badge, FlowName } from "../ui";

const LISTED = 3;

/** Dependencies that are not being called, and the incidents seen last. With neither, it takes no room. */
export function OpenNow() {
  const blocking = useDependencies().data?.filter(isBlocking) ?? [];
  const incidents = useIncidents().data ?? [];
  if (!blocking.length && !incidents.length) return null;
  return (
    <section className="card" aria-label="Open now">
      <header>
        <h2 className="grow">Open now</h2>
        {incidents.length > 0 && <Link to="/incidents">{plural(incidents.length, "incident")}</Link>}
      </header>
      <ul className="lines open-now">
        {blocking.map((each) => (
          <li key={`${each.namespace}/${each.name}`} className="digest-line">
            <span>
              {each.state === "CLOSED" ? <Badge tone="warning">Waiting</Badge> : BREAKER_STATES[each.state]}
            </span>
            <Link to="/dependencies" className="plain-link truncate">
              <FlowName namespace={each.namespace} flowId={each.name} />
            </Link>
            <span className="muted truncate">
              No calls go to this dependency. <Calls {...each} />.
            </span>
          </li>
        ))}
        {incidents.slice(0, LISTED).map((each) => (
          <li key={each.id} className="digest-line">
            <span>
              <Badge tone={each.held === each.count ? "waiting" : "danger"}>
                {each.count.toLocaleString()} {each.held === each.count ? "held" : "failed"}
              </Badge>
            </span>
            <span className="truncate">
              <FlowName {...each} />
            </span>
            <Link to="/incidents" className="row cause">
              <ErrorLine error={{ code: each.code, message: each.example }} />
            </Link>
          </li>
        ))}
      </ul>
    </section>
  );
}

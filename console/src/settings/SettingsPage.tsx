import { Lock } from "lucide-react";
import { NavLink, Navigate, useParams } from "react-router";
import { useMay } from "../api/session";
import { Page } from "../shell/Page";
import { Empty } from "../ui";
import { Account } from "./Account";
import { Audit } from "./Audit";
import { Connections } from "./Connections";
import { Secrets } from "./Secrets";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function SettingsPage() {
  const { section } = useParams();
  const may = useMay();
  const sections = [
    { id: "connections", name: "Connections", Content: Connections, isOpen: may("operator") },
    { id: "secrets", name: "Secrets", Content: Secrets, isOpen: may("editor") },
    { id: "users", name: "Users", Content: Users, isOpen: may("admin", "") },
    { id: "tokens", name: "Tokens", Content: Tokens, isOpen: true },
    { id: "audit", name: "Audit log", Content: Audit, isOpen: may("admin") },
    { id: "account", name: "Your account", Content: Account, isOpen: true },
  ].filter((each) => each.isOpen);
  if (!section) return <Navigate to={`/settings/${sections[0]?.id}`} replace />;

  const Content = sections.find(({ id }) => id === section)?.Content;
  return (
    <Page title="Settings" fill>
      <div className="card">
        <nav className="tabs" aria-label="Settings">
          {sections.map(({ id, name }) => (
            <NavLink key={id} to={`/settings/${id}`}>
              {name}
            </NavLink>
          ))}
        </nav>
        {Content ? <Content /> : <Empty icon={Lock} title="Your role has no settings at this address" />}
      </div>
    </Page>
  );
}

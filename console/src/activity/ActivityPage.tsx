import { useFlows } from "../flows/queries";
import { useUrlState } from "../lib/useUrlState";
import { Live } from "../shell/Live";
import { Page } from "../shell/Page";
import { ChoiceFilter, Tabs } from "../ui";
import { Attempts } from "./Attempts";
import { Executions } from "./Executions";

const VIEWS = [
  { id: "executions", label: "Executions" },
  { id: "attempts", label: "Attempts" },
] as const;

export function ActivityPage() {
  const [param, change] = useUrlState();
  const view = param("view") === "attempts" ? "attempts" : "executions";
  const flows = useFlows().data ?? [];
  const [namespace, flowId] = param("flow")?.split("/") ?? [];

  const namespaces = [...new Set(flows.map((flow) => flow.namespace))];
  const options = namespaces.flatMap((each) => [
    [each, `All in ${each}`] as const,
    ...flows
      .filter((flow) => flow.namespace === each)
      .map((flow) => [`${each}/${flow.id}`, `${each}.${flow.id}`] as const),
  ]);
  const View = view === "attempts" ? Attempts : Executions;
  return (
    <Page title="Activity" actions={<Live />} fill>
      <div className="card">
        <Tabs
          label="Views"
          tabs={VIEWS}
          selected={view}
          onSelect={(id) => change({ view: id === "attempts" ? id : null })}
        >
          <View
            flow={{ namespace, flowId }}
            flowFilter={
              <ChoiceFilter
                label="Flow"
                any="All flows"
                options={options}
                value={param("flow")}
                onChange={(flow) => change({ flow })}
              />
            }
          />
        </Tabs>
      </div>
    </Page>
  );
}

"""Generated requests, valid and not, against a server that this test starts."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from stanchion.server.app import openapi

from support.sample_flows import BROKEN, HELLO
from support.server import ok

EXAMPLES = 5
#: The first never ends. The others would reach whatever address a generated connection names.
LEFT_OUT = {"streamEvents", "checkConnection", "reconnect"}


def test_no_request_gets_a_5xx(server):
    server.save(HELLO)
    known = {"namespace": "shop", "flow": "hello", "id": server.run(BROKEN)["id"], "number": 2}
    schema = schemathesis.openapi.from_dict(ok(server.api.get(f"{server.url}/openapi.json")))
    tried, faults = set(), []

    for operation in (result.ok() for result in schema.get_all_operations()):
        name = operation.definition.raw["operationId"]
        if name in LEFT_OUT:
            continue
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @seed(1)
        @settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=st.one_of(modes), name=st.just(name), exists=st.sampled_from([True, True, False]))
        def request(case, name, exists):
            if exists:
                case.path_parameters = {
                    key: known.get(key, value) for key, value in case.path_parameters.items()
                }
            headers = {"Authorization": f"Bearer {server.admin_token}", "X-Requested-With": "test"}
            response = case.call(base_url=server.url, headers=headers)
            tried.add(name)
            if response.status_code >= 500:
                faults.append((name, case.as_curl_command(), response.text))

        request()

    assert faults == []
    assert len(tried | LEFT_OUT) == sum(map(len, openapi()["paths"].values()))

flow: ../../src/stanchion/demo/flows/workspace/sync_contacts.yaml

tests:
  - name: an expired secret is not retried
    inputs: {base: "https://shop.example"}
    script:
      fetch_contacts: {error: CONNECTION_UNAVAILABLE}
    expect: {state: FAILED, tasks: {fetch_contacts: {attempts: 1}}}

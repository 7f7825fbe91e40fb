flow: ../tools/error-trigger.yaml

tests:
  - name: a full disk pages someone
    expect: {state: FAILED, logs: ["nightly failed: No space is left"]}
  - name: another code does not
    script:
      export: {error: NETWORK_UNREACHABLE}
    expect: {state: FAILED, tasks: {error_trigger/page: NOT_RUN}}

flow: ../tools/error-link.yaml

tests:
  - name: the cached rate stands in
    expect: {state: SUCCESS, logs: [Quoting at 1.08]}
  - name: a rate that arrives is used
    script:
      rate: {outputs: {value: "1.11"}}
    expect: {logs: [Quoting at 1.11], tasks: {cached: NOT_RUN}}

flow: ../tools/max-failures.yaml

tests:
  - name: one bad item is tolerated
    expect: {state: WARNING, logs: ["3 good, 1 bad"]}
  - name: a second is not
    script:
      check: {item: 30, error: ASSERTION_FAILED}
    expect: {state: FAILED, tasks: {total: NOT_RUN}}

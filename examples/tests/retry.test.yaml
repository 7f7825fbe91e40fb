flow: ../tools/retry.yaml

tests:
  - name: it gets through at the third call
    expect: {state: SUCCESS, elapsed: 1.5s, tasks: {call: {attempts: 3}}}
  - name: transient errors have a count of their own
    script:
      call: {error: HTTP_503}
    expect: {state: FAILED, tasks: {call: {attempts: 4}}}

flow: ../tools/timeout.yaml

tests:
  - name: the command is stopped
    script:
      report: {takes: 60s}
    expect: {state: FAILED, error: TIMEOUT, elapsed: 500ms}

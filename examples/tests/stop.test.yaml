flow: ../tools/stop.yaml

tests:
  - name: nothing allows the stop
    expect: {state: FAILED, error: STOPPED, tasks: {ship: NOT_RUN}}

flow: ../tools/shield.yaml

tests:
  - name: the error branch follows three calls
    expect: {state: SUCCESS, elapsed: 600ms, tasks: {sync: {attempts: 3}, later: SUCCESS, synced: NOT_RUN}}

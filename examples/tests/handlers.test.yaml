flow: ../tools/handlers.yaml

tests:
  - name: both handlers run after a failure
    expect: {state: FAILED, tasks: {alert: SUCCESS, unlock: SUCCESS}}
  - name: only finally runs after a success
    script:
      migrate: {succeed: true}
    expect: {state: SUCCESS, tasks: {alert: NOT_RUN, unlock: SUCCESS}}

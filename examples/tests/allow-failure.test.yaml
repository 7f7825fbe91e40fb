flow: ../tools/allow-failure.yaml

tests:
  - name: it publishes, with a warning
    expect: {state: WARNING, tasks: {warm_cache: WARNING, publish: SUCCESS}}

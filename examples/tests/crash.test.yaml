flow: ../tools/crash.yaml

tests:
  - name: a crash while shipping asks a person, and charges once
    script:
      ship: {crash: true}
    expect:
      state: SUCCESS
      tasks: {charge: {attempts: 1}, ship: {error: INTERRUPTED, attempts: 1}, ask_carrier: SUCCESS}

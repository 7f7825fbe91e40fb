id: retry
namespace: examples
description: Each code has its own strategy. This task is busy twice, and then gets through.

accepted:
  untold: Whoever runs this example sees how it ends.
  neverFires: A real service would have transient errors too.

tasks:
  - id: call
    type: Fail
    condition: "{{ taskrun.attemptsCount < 2 }}"
    errorCode: BUSY
    errorMessage: The service is busy
    retry:
      - {codes: [BUSY], type: exponential, interval: 500ms, maxRetries: 5}
      - {codes: [transient], interval: 5s, jitter: 0.25, maxRetries: 3}

  - {id: done, type: Log, message: Got through}

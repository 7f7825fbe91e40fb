id: shield
namespace: examples
description: A shield retries one action, and then takes exactly one of its two branches.

tasks:
  - id: guarded
    type: Shield
    attempts: 2
    delay: 200ms
    backoff: exponential
    timeout: 10s
    task: {id: sync, type: Fail, errorCode: CRM_DOWN, errorMessage: The CRM does not answer}
    success:
      - {id: synced, type: Log, message: The CRM is up to date}
    error:
      - {id: later, type: Log, message: "Will sync later: {{ outputs.guarded.errorCode }}"}

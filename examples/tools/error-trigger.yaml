id: nightly
namespace: examples
description: It fails, which starts the flow below.

tasks:
  - {id: export, type: Fail, errorCode: DISK_FULL, errorMessage: No space is left}
---
id: error_trigger
namespace: examples
description: Runs once for each execution that fails with DISK_FULL.

triggers:
  - {id: on_failure, type: ErrorTrigger, namespaces: [examples], codes: [DISK_FULL]}

tasks:
  - id: page
    type: CreateTask
    title: "{{ trigger.flowId }} failed: {{ trigger.error.message }}"

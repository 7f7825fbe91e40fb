id: handlers
namespace: examples
description: "`errors` runs after a failure and `finally` after every ending. Neither hides the failure."

accepted:
  untold: Whoever runs this example sees how it ends.

tasks:
  - {id: lock, type: Log, message: Took the lock}
  - {id: migrate, type: Fail, errorMessage: A column is missing}

errors:
  - {id: alert, type: Log, level: WARN, message: "{{ error.taskId }} failed: {{ error.message }}"}

finally:
  - {id: unlock, type: Log, message: Released the lock}

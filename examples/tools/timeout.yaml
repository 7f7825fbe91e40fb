id: timeout
namespace: examples
description: The timeout kills the command, and the execution fails with TIMEOUT.

accepted:
  untold: Whoever runs this example sees how it ends.

tasks:
  - id: report
    type: Shell
    commands: [sleep 60]
    timeout: 500ms

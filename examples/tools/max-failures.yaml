id: max_failures
namespace: examples
description: A loop tolerates a few bad items. A restart would run only those again.

accepted:
  untold: Whoever runs this example sees how it ends.

tasks:
  - id: each
    type: Loop
    values: [12, 30, -4, 7]
    maxFailures: 25%
    tasks:
      - {id: check, type: Assert, conditions: ["{{ item.value > 0 }}"]}

  - {id: total, type: Log, message: "{{ outputs.each.succeeded }} good, {{ outputs.each.failed }} bad"}

id: skip
namespace: examples
description: The execution fails. Skip the task with an output of your own, and it carries on.

accepted:
  untold: Whoever runs this example sees how it ends.

tasks:
  - id: label
    type: Fail
    errorMessage: The carrier's portal is down
    skippable:
      outputSchema:
        type: object
        required: [tracking]
        properties: {tracking: {type: string}}

  - {id: notify, type: Log, message: "Your parcel is {{ outputs.label.tracking }}"}

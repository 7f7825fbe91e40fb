"""Small flows for the server's tests, all in the namespace `shop`."""

HELLO = """
id: hello
namespace: shop
inputs: [{id: name, type: STRING, defaults: world}]
tasks: [{id: greet, type: Log, message: "Hello, {{ inputs.name }}"}]
outputs: [{id: greeted, type: STRING, value: "{{ inputs.name }}"}]
"""

BROKEN = """
id: broken
namespace: shop
tasks:
  - {id: first, type: Return, format: one}
  - id: charge
    type: Fail
    errorCode: DECLINED
    errorMessage: no funds
    skippable: {outputSchema: {type: object, required: [receipt]}}
  - {id: last, type: Log, message: "{{ outputs.charge.receipt }}"}
"""

PAUSING = """
id: pausing
namespace: shop
tasks: [{id: hold, type: Pause}]
"""

UPLOAD = """
id: upload
namespace: shop
inputs: [{id: report, type: FILE}, {id: copies, type: INT, defaults: 1}]
tasks: [{id: read, type: Return, format: "{{ read(inputs.report) }}"}]
outputs: [{id: text, type: STRING, value: "{{ outputs.read.value }}"}]
"""

FORM = """
id: form
namespace: shop
tasks:
  - {id: ask, type: Wait, signal: go, form: [{id: scan, type: FILE}]}
  - {id: read, type: Log, message: "{{ read(outputs.ask.data.scan) }}"}
"""


def approval(approvers="[]"):
    return f"""
id: approval
namespace: shop
tasks: [{{id: ask, type: Approval, message: Ship it, approvers: {approvers}}}]
"""

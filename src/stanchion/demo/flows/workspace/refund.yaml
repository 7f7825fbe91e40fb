id: refund
namespace: finance
description: Asks for approval above 100 euros, and then refunds.

inputs:
  - {id: order, type: INT, defaults: 1031}
  - {id: amount, type: FLOAT, defaults: 240.5, description: In euros.}

tasks:
  - id: sign_off
    type: Approval
    runIf: "{{ inputs.amount > 100 }}"
    message: "Refund €{{ inputs.amount | numberFormat('#,##0.00') }} for order {{ inputs.order }}?"

  - {id: pay, type: Log, message: "Refunded €{{ inputs.amount | numberFormat('#,##0.00') }}"}

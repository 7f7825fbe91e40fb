id: send_receipt
namespace: shop
description: The last step of fulfil_order.

inputs:
  - {id: payment, type: STRING}

tasks:
  - {id: send, type: Log, message: "Sent the receipt for {{ inputs.payment }}"}

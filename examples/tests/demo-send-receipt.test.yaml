flow: ../../src/stanchion/demo/flows/workspace/send_receipt.yaml

tests:
  - name: it names the payment
    inputs: {payment: PAY-1}
    expect: {logs: [Sent the receipt for PAY-1]}

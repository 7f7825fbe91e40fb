flow:
  - ../../src/stanchion/demo/flows/workspace/fulfil_order.yaml
  - ../../src/stanchion/demo/flows/workspace/send_receipt.yaml

tests:
  - name: a declined card is skipped, and the receipt names the payment made by hand
    inputs: {base: "https://shop.example"}
    script:
      fetch_order: {http: {body: {parcels: [P-1, P-2]}}}
      send_sms: {error: HTTP_502}
      charge_card: {http: {status: 402, body: {code: CARD_DECLINED, detail: No funds}}}
    operator:
      - {action: skip, task: charge_card, output: {paymentId: PAY-1}}
    expect:
      state: SUCCESS
      elapsed: 210s
      logs: [No text was sent, Sent the receipt for PAY-1]
      tasks: {print_label: {attempts: 2}, unlock_order: {attempts: 2}}

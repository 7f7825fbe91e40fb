flow: ../../src/stanchion/demo/flows/workspace/refund.yaml

tests:
  - name: a rejected refund is not paid
    operator: [{action: reject}]
    expect: {error: REJECTED, tasks: {pay: NOT_RUN}}

flow: ../../src/stanchion/demo/flows/workspace/pay_supplier.yaml

tests:
  - name: the funds are released only once a person gives the transfer up
    inputs: {base: "https://shop.example"}
    script:
      transfer: {error: HTTP_409}
    operator: [{action: fail, task: transfer, at: 3h}]
    expect: {state: FAILED, elapsed: 3h, tasks: {reserve_funds: {undo: SUCCESS}}}

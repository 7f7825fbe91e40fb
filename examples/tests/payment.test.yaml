flow: ../payment/flow.yaml

tests:
  - name: a charge whose answer was lost is found, and not repeated
    trigger: &order {body: {order: O-1, sku: B-200, cents: 4200}}
    script:
      capture: {crash: true}
      find_charge: {http: {body: {id: CH-1}}}
    expect:
      state: SUCCESS
      tasks: {capture: {attempts: 1}, ship: {sent: {json: {charge: CH-1}}}}

  - name: an order that cannot be shipped is refunded once
    trigger: *order
    script:
      capture: {http: {body: {id: CH-1}}}
      ship: {error: HTTP_409}
      refund: {hang: true, times: 1}
      find_refund: {http: {body: {id: RE-1}}}
    expect:
      state: FAILED
      tasks: {capture: {undo: SUCCESS}, refund: {attempts: 1}, alert: SUCCESS}

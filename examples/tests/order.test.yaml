flow: ../order/flow.yaml

tests:
  - name: an approval ships the order
    script:
      reserve: {error: HTTP_503, times: 1}
    operator: [{action: approve}]
    expect: {state: SUCCESS, logs: [Shipped as SHI-1]}

  - name: a rejection releases the stock
    script:
      release: {error: HTTP_503, times: 1}
    operator: [{action: reject}]
    expect:
      state: CANCELLED
      tasks: {release: {state: SUCCESS, sent: {json: {reservation: RES-1}}}, ship: NOT_RUN}

  - name: a shipment that keeps failing waits for a person
    inputs: {total: 40}
    script:
      ship: {error: HTTP_503, times: 4}
    operator: [{action: retry, task: ship, at: 2h}]
    expect: {state: SUCCESS, elapsed: 2h, tasks: {ship: {attempts: 5}}}

  - name: a refused reservation is reported
    script:
      reserve: {error: HTTP_409}
    expect: {state: FAILED, logs: [The order of A-100 failed]}

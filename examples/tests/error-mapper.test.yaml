flow: ../tools/error-mapper.yaml

tests:
  - name: an expired card asks the customer
    expect: {state: SUCCESS, tasks: {pay: {error: CARD_EXPIRED}, ask: SUCCESS}}
  - name: another reason fails the execution
    script:
      pay: {error: {code: GATEWAY_ERROR, payload: {reason: stolen}}}
    expect: {state: FAILED, error: STOLEN}

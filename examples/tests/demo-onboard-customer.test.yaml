flow: ../../src/stanchion/demo/flows/workspace/onboard_customer.yaml

tests:
  - name: the contract's details go into the to-do
    operator: [{action: resume, inputs: {plan: Team, seats: 12}}]
    expect: {state: SUCCESS, logs: [Book a welcome call for 12 people]}

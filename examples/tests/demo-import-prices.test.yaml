flow: ../../src/stanchion/demo/flows/workspace/import_prices.yaml

tests:
  - name: one bad list is a warning
    expect: {state: WARNING, logs: [Row 212 of east.csv has no price]}

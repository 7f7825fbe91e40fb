flow: ../tools/skip.yaml

tests:
  - name: an operator supplies the tracking number
    operator:
      - {action: skip, task: label, output: {tracking: 1Z-9}}
    expect: {state: SUCCESS, logs: [Your parcel is 1Z-9]}

flow: ../../src/stanchion/demo/flows/workspace/post_ledger.yaml

tests:
  - name: it keeps trying for most of a day
    inputs: {base: "https://shop.example"}
    script:
      post_totals: {error: HTTP_503}
    expect: {state: FAILED, elapsed: PT15H30M, tasks: {post_totals: {attempts: 31}}}

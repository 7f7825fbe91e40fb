id: post_ledger
namespace: finance
description: Posts the day's totals to a ledger that is closed, and keeps trying.

inputs:
  - {id: base, type: URI, description: Where the shop's services are.}

tasks:
  - id: post_totals
    type: Http
    method: PUT
    uri: "{{ inputs.base }}/ledger"
    retry: {codes: [transient], type: linear, interval: 2m, maxRetries: 30}

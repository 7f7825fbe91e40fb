id: post_ledger
namespace: finance
description: Posts the day's totals to a ledger that is closed, and keeps trying behind a breaker.

inputs:
  - {id: base, type: URI, description: Where the shop's services are.}

dependencies:
  ledger:
    breaker: {failures: 1, cooldown: 2m}
    rateLimit: 5/s

accepted:
  untold: The demo leaves its failures for you to find in the console.

tasks:
  - id: post_totals
    type: Http
    method: PUT
    uri: "{{ inputs.base }}/ledger"
    dependency: ledger
    retry: {codes: [transient], type: linear, interval: 2m, maxRetries: 30}

id: pay_supplier
namespace: finance
description: When the bank refuses the transfer, a person decides before the funds are released.

inputs:
  - {id: base, type: URI, description: Where the shop's services are.}

accepted:
  untold: The demo leaves its failures for you to find in the console.
  notUndone: Funds that no transfer claims are released overnight.

tasks:
  - id: reserve_funds
    type: Http
    method: POST
    uri: "{{ inputs.base }}/funds"
    undo:
      - {id: release_funds, type: Http, method: DELETE, uri: "{{ inputs.base }}/funds"}

  - id: transfer
    type: Http
    method: POST
    uri: "{{ inputs.base }}/transfers"
    hold: true
    skippable: true

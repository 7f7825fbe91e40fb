id: order
namespace: examples
description: >
  Reserves stock, and ships. A large order needs an approval first; if that is refused, the stock is released.

inputs:
  - {id: base, type: URI, defaults: "http://127.0.0.1:8099"}
  - {id: sku, type: STRING, defaults: A-100}
  - {id: total, type: FLOAT, defaults: 2500}

tasks:
  - id: reserve
    type: Http
    method: POST
    uri: "{{ inputs.base }}/warehouse/reservations"
    json: {sku: "{{ inputs.sku }}"}
    retry: true
    example: {data: {id: RES-1}}
    accepted: {notUndone: The error link of sign_off releases the stock.}

  - id: sign_off
    type: Approval
    runIf: "{{ inputs.total > 1000 }}"
    message: "Ship {{ inputs.sku }} for {{ inputs.total }}?"
    onError:
      - codes: [REJECTED]
        tasks:
          - id: release
            type: Http
            method: POST
            uri: "{{ inputs.base }}/warehouse/releases"
            json: {reservation: "{{ outputs.reserve.data.id }}"}
            retry: true
          - {id: declined, type: End, state: CANCELLED}

  - id: ship
    type: Http
    method: POST
    uri: "{{ inputs.base }}/warehouse/shipments"
    json: {reservation: "{{ outputs.reserve.data.id }}"}
    retry: true
    example: {data: {id: SHI-1}}
    # The stock is reserved by now, so a person decides how to go on.
    hold: true

  - {id: done, type: Log, message: "Shipped as {{ outputs.ship.data.id }}"}

errors:
  - {id: alert, type: CreateTask, title: "The order of {{ inputs.sku }} failed: {{ error.message }}"}

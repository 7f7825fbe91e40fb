id: payment
namespace: examples
description: >
  Charges for an order and ships it, or refunds the charge if it cannot be shipped. The provider does not
  recognise a repeated request, so it is the flow that keeps each charge and each refund to one.

variables:
  base: http://127.0.0.1:8098

dependencies:
  provider: {breaker: {failures: 5, cooldown: 30s}, rateLimit: 50/s}

triggers:
  - id: ordered
    type: Webhook
    key: "{{ secret('ORDERS_KEY') }}"
    schema: {type: object, required: [order, sku, cents]}
    dedupeKey: "{{ trigger.body.order }}"

tasks:
  - id: capture
    type: Http
    method: POST
    uri: "{{ vars.base }}/charges"
    json: {reference: "{{ taskrun.idempotencyKey }}", cents: "{{ trigger.body.cents }}"}
    dependency: provider
    timeout: 30s
    retry: true
    verify:
      task:
        id: find_charge
        type: Http
        uri: "{{ vars.base }}/charges/{{ parent.taskrun.idempotencyKey }}"
        dependency: provider
        retry: true
      happened: "{{ outputs.find_charge.data.id != null }}"
    undo:
      - id: refund
        type: Http
        method: POST
        uri: "{{ vars.base }}/refunds"
        json: {reference: "{{ outputs.capture.data.id }}"}
        dependency: provider
        timeout: 30s
        retry: true
        verify:
          task:
            id: find_refund
            type: Http
            uri: "{{ vars.base }}/refunds/{{ outputs.capture.data.id }}"
            dependency: provider
            retry: true
          happened: "{{ outputs.find_refund.data.id != null }}"

  # The warehouse keeps one shipment for each order, so this request can be repeated.
  - id: ship
    type: Http
    method: PUT
    uri: "{{ vars.base }}/shipments/{{ trigger.body.order }}"
    json: {sku: "{{ trigger.body.sku }}", charge: "{{ outputs.capture.data.id }}"}
    idempotent: true
    retry: true

errors:
  - {id: alert, type: CreateTask, title: "Order {{ trigger.body.order }} failed: {{ error.message }}"}

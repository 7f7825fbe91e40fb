id: fulfil_order
namespace: shop
description: Reserves stock, prints labels, charges the card and books a courier. Orders ending in 7, 8 or 9 fail.

inputs:
  - {id: order, type: INT, defaults: 1047}
  - {id: base, type: URI, description: Where the shop's services are.}

accepted:
  untold: The demo leaves its failures for you to find in the console.
  notUndone: A failed order is restarted or skipped, so its work is still wanted.

tasks:
  - id: fetch_order
    type: Http
    uri: "{{ inputs.base }}/orders?order={{ inputs.order }}"
    retry: true

  - id: reserve_stock
    type: Http
    method: POST
    uri: "{{ inputs.base }}/stock?order={{ inputs.order }}"
    errorMapper: |
      (error: StepError) => ({
        code: error.payload?.response?.body?.code ?? error.code,
        message: error.payload?.response?.body?.detail ?? error.message,
      })
    retry:
      - {codes: [STOCK_LOCKED], type: linear, interval: 5s, maxRetries: 5}
      - {codes: [OUT_OF_STOCK], maxRetries: 0}

  - id: prepare
    type: Parallel
    tasks:
      - id: parcels
        type: ForEach
        values: "{{ outputs.fetch_order.data.parcels }}"
        tasks:
          - {id: print_label, type: Http, method: POST, uri: "{{ inputs.base }}/labels?parcel={{ item.value }}"}

      - id: tell_customer
        type: Shield
        passInputs: true
        task: {id: send_sms, type: Http, method: POST, uri: "{{ inputs.base }}/sms?order={{ inputs.order }}"}
        error:
          - {id: note_no_sms, type: Comment, message: "No text was sent: {{ outputs.tell_customer.errorMessage }}"}

  - id: charge_card
    type: Http
    method: POST
    uri: "{{ inputs.base }}/payments?order={{ inputs.order }}"
    cost: 5
    errorMapper: |
      (error: StepError) => {
        const body = error.payload?.response?.body;
        return body?.code ? { code: body.code, message: body.detail, retryable: true } : error;
      }
    outputMapper: "({ data }) => ({ paymentId: data.paymentId })"
    retry: {codes: [transient], type: exponential, interval: 30s, maxRetries: 3}
    skippable:
      outputSchema:
        type: object
        required: [paymentId]
        properties:
          paymentId: {type: string, title: Payment id, description: Of the charge that you made by hand.}

  - id: book_courier
    type: Http
    method: POST
    uri: "{{ inputs.base }}/courier?order={{ inputs.order }}"
    timeout: 300ms
    skippable: true

  - id: receipt
    type: Subflow
    namespace: shop
    flowId: send_receipt
    inputs: {payment: "{{ outputs.charge_card.paymentId }}"}

errors:
  - {id: report, type: Log, level: WARN, message: "Order {{ inputs.order }} stopped at {{ error.taskId }}"}

finally:
  - {id: unlock_order, type: Http, method: DELETE, uri: "{{ inputs.base }}/locks?order={{ inputs.order }}"}

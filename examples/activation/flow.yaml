id: activation
namespace: examples
description: >
  Activates a service over SOAP, starts billing and updates the CRM. If the network cannot activate it,
  an engineer does so by hand, and the same execution goes on with their result.

inputs:
  - {id: base, type: URI, defaults: "http://127.0.0.1:8099"}
  - {id: customer, type: STRING, defaults: C-1}
  - {id: device, type: STRING, defaults: ONT-1001}

tasks:
  - id: activate
    type: Http
    method: POST
    uri: "{{ inputs.base }}/soap"
    contentType: text/xml
    body: |
      <soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
        <soap:Body><Activate><device>{{ inputs.device }}</device></Activate></soap:Body>
      </soap:Envelope>
    timeout: 30s
    errorMapper: {file: soap-fault.ts}
    outputMapper: "({ data }) => ({ serviceId: data.Envelope.Body.ActivateResponse.serviceId })"
    example: {serviceId: SVC-1001}
    retry:
      - {codes: [DEVICE_NOT_READY], type: exponential, interval: 1s, maxRetries: 6}
      - {codes: [transient], interval: 5s, maxRetries: 3}
    onError:
      # After the last three, the call may have happened: a person has to look before anything is repeated.
      - codes: [NO_CAPACITY, DEVICE_NOT_READY, TIMEOUT, NETWORK_DROPPED, INTERRUPTED]
        tasks:
          - id: ticket
            type: CreateTask
            assignee: field-engineering
            title: "Activate {{ inputs.device }} by hand: {{ error.message }}"
          - id: by_hand
            type: Wait
            form: [{id: serviceId, type: STRING}]
        outputs: {serviceId: "{{ outputs.by_hand.data.serviceId }}"}

  - id: bill
    type: Http
    method: POST
    uri: "{{ inputs.base }}/billing/subscriptions"
    json: {customer: "{{ inputs.customer }}", service: "{{ outputs.activate.serviceId }}"}
    timeout: 30s
    # Billing honours the Idempotency-Key header, so a call whose answer was lost is safe to repeat.
    idempotent: true
    retry: {codes: [transient], type: exponential, interval: 1s, maxRetries: 5}
    outputMapper: "({ data }) => ({ subscriptionId: data.id })"
    example: {subscriptionId: SUB-1}
    skippable:
      outputSchema:
        type: object
        required: [subscriptionId]
        properties: {subscriptionId: {type: string}}

  # The customer has their service by now, so a CRM that is down only leaves a to-do.
  - id: record
    type: Shield
    attempts: 2
    timeout: 1m
    task:
      id: crm
      type: Http
      method: PUT
      uri: "{{ inputs.base }}/crm/customers/{{ inputs.customer }}"
      json: {service: "{{ outputs.activate.serviceId }}", subscription: "{{ outputs.bill.subscriptionId }}"}
      idempotent: true
    error:
      - id: crm_later
        type: CreateTask
        title: "Update {{ inputs.customer }} in the CRM: {{ outputs.record.errorMessage }}"

errors:
  - {id: alert, type: CreateTask, title: "Activating {{ inputs.device }} failed: {{ error.message }}"}

outputs:
  - {id: serviceId, type: STRING, value: "{{ outputs.activate.serviceId }}"}
  - {id: subscriptionId, type: STRING, value: "{{ outputs.bill.subscriptionId }}"}

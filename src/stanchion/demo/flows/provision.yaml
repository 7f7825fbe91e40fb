id: provision
namespace: demo
description: Activates a device over SOAP, tests its line and opens a billing account.

inputs:
  - {id: base, type: URI, description: Where the provisioning service is.}
  - {id: device, type: STRING, defaults: ONT-1001}

accepted:
  untold: Whoever runs the demo sees how it ends.
  notUndone: The device stays active, and a restart goes on from there.

tasks:
  - id: steps
    type: Graph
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
        timeout: 5s
        # Every SOAP fault arrives as HTTP_500. The mapper gives each its own code...
        errorMapper: |
          (error: StepError) => {
            const fault = error.payload?.response?.body?.Envelope?.Body?.Fault;
            return fault ? { code: fault.faultcode.split(".").pop(), message: fault.faultstring } : error;
          }
        # ...so that only what can pass is retried...
        retry:
          - {codes: [DEVICE_NOT_READY], type: linear, interval: 1s, maxRetries: 5}
          - {codes: [transient], interval: 1s, maxRetries: 2}
        # ...and what cannot takes another way.
        onError:
          - {codes: [NO_CAPACITY], goto: waiting_list}
        next: [test_line]

      - id: waiting_list
        type: CreateTask
        title: "Find a port for {{ inputs.device }}: {{ error.message }}"

      - id: test_line
        type: Http
        uri: "{{ inputs.base }}/line-test?device={{ inputs.device }}"
        timeout: 1.5s
        onError:
          - {codes: [TIMEOUT], goto: book_engineer}
        next: [open_account]

      - id: book_engineer
        type: CreateTask
        title: "Test the line of {{ inputs.device }} on site"
        next: [open_account]

      - id: open_account
        type: Http
        method: POST
        uri: "{{ inputs.base }}/accounts"
        json:
          device: "{{ inputs.device }}"
          service: "{{ outputs.activate.data.Envelope.Body.ActivateResponse.serviceId }}"
        outputMapper: "({ data }) => ({ accountId: data.accountId })"
        retry: {codes: [transient], interval: 1s, maxRetries: 2}
        # If billing stays down, an operator opens the account by hand and supplies its id.
        skippable:
          outputSchema:
            type: object
            required: [accountId]
            properties: {accountId: {type: string}}
            examples: [{accountId: ACC-42}]
        next: [done]

      - id: done
        type: Log
        message: "{{ inputs.device }} is active, and billed to {{ outputs.open_account.accountId }}"

outputs:
  - {id: accountId, type: STRING, value: "{{ outputs.open_account.accountId }}", required: false}

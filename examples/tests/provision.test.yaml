flow: ../provision.yaml

tests:
  - name: no capacity goes on the waiting list
    inputs: &inputs {base: "https://network.example"}
    script:
      activate:
        http:
          status: 500
          headers: {Content-Type: text/xml}
          body: |
            <Envelope><Body><Fault>
              <faultcode>Server.NO_CAPACITY</faultcode><faultstring>Not now</faultstring>
            </Fault></Body></Envelope>
    expect: {state: SUCCESS, tasks: {waiting_list: SUCCESS, test_line: NOT_RUN}}

  - name: a line test that hangs books an engineer, and billing is skipped by hand
    inputs: *inputs
    script:
      activate:
        - error: {code: DEVICE_NOT_READY, mapped: true}
        - error: NETWORK_UNREACHABLE
        - outputs: {data: {Envelope: {Body: {ActivateResponse: {serviceId: SVC-1}}}}}
      test_line: {hang: true}
      open_account: {error: HTTP_503}
    operator:
      - {action: skip, task: open_account, output: {accountId: ACC-42}}
    expect: {state: SUCCESS, outputs: {accountId: ACC-42}, tasks: {book_engineer: SUCCESS}}

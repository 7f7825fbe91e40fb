flow: ../activation/flow.yaml

tests:
  - name: a device that is never ready goes to an engineer
    script:
      activate:
        http:
          status: 500
          headers: {Content-Type: text/xml}
          body: |
            <Envelope><Body><Fault>
              <faultcode>Server.DEVICE_NOT_READY</faultcode><faultstring>Not now</faultstring>
            </Fault></Body></Envelope>
    operator:
      - {action: resume, at: 1d, inputs: {serviceId: SVC-77}}
    expect:
      state: SUCCESS
      outputs: {serviceId: SVC-77}
      tasks: {activate: {attempts: 7}, bill: {sent: {json: {service: SVC-77}}}}

  - name: a busy network is retried, and then reported
    script:
      activate: {error: HTTP_503}
    expect: {state: FAILED, elapsed: 15s, tasks: {alert: SUCCESS, bill: NOT_RUN}}

  - name: billing is repeated after a crash and a lost answer
    script:
      bill: [{crash: true}, {hang: true}, {http: {body: {id: SUB-7}}}]
    expect: {state: SUCCESS, elapsed: 31s, outputs: {subscriptionId: SUB-7}}

  - name: a CRM that is down leaves a to-do
    script:
      crm: {error: NETWORK_UNREACHABLE}
    expect: {state: SUCCESS, logs: [Update C-1 in the CRM]}

flow: ../import/flow.yaml

tests:
  - name: it follows the cursor, and waits as long as it is asked to
    script:
      page:
        - http: {body: {customers: [], next: "1000"}}
        - http: {status: 429, headers: {Retry-After: 20}}
        - http: {status: 503}
        - http: {body: {customers: [], next: null}}
      checked: {outputs: {good: [{id: 1}], bad: []}}
      store: [{error: {code: SQL_40001, retryable: true}}, {outputs: {}}]
      count: {outputs: {rows: [{imported: 1, rejected: 0}]}}
    expect:
      state: SUCCESS
      outputs: {imported: 1, rejected: 0}
      tasks:
        page: {attempts: 4, sent: {uri: "http://127.0.0.1:8099/customers?cursor=1000"}}
        review: SKIPPED

  - name: a refusal is reported
    script:
      page: {error: HTTP_401}
    expect: {state: FAILED, logs: [Restart the import]}

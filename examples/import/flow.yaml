id: import
namespace: examples
description: >
  Copies 50,000 customers from a paged, rate-limited API into a database, and sets the bad ones aside.
  After a failure or a crash it goes on from the page that it had reached.

inputs:
  - {id: base, type: URI, defaults: "http://127.0.0.1:8099"}
  - {id: database, type: STRING, defaults: "sqlite:customers.db"}

pluginDefaults:
  # Every statement below can run twice with the same result.
  - type: Sql
    values: {url: "{{ inputs.database }}", idempotent: true, retry: true}

tasks:
  - id: tables
    type: Sql
    sql: |
      CREATE TABLE IF NOT EXISTS customers (id INTEGER PRIMARY KEY, email TEXT NOT NULL, balance INTEGER NOT NULL);
      CREATE TABLE IF NOT EXISTS rejected (id INTEGER PRIMARY KEY, problem TEXT NOT NULL, record TEXT NOT NULL)

  - id: pages
    type: While
    condition: "{{ item.index == 0 or item.previous.page.data.next != null }}"
    tasks:
      - id: page
        type: Http
        uri: "{{ inputs.base }}/customers?cursor={{ item.index == 0 ? '' : item.previous.page.data.next }}"
        timeout: 30s
        retry:
          # The wait is as long as the API's Retry-After says.
          - {codes: [HTTP_429], interval: 100ms, maxDuration: 1h}
          - {codes: [transient], type: exponential, interval: 1s, jitter: 0.25, maxRetries: 5}

      - id: checked
        type: Python
        function: records:sort_out
        args: {records: "{{ outputs.page.data.customers }}"}
        idempotent: true

      - id: store
        type: Sql
        runIf: "{{ outputs.checked.good is not empty }}"
        sql: |
          INSERT INTO customers VALUES (:id, :email, :balance)
          ON CONFLICT (id) DO UPDATE SET email = excluded.email, balance = excluded.balance
        parameters: "{{ outputs.checked.good }}"

      - id: set_aside
        type: Sql
        runIf: "{{ outputs.checked.bad is not empty }}"
        sql: INSERT INTO rejected VALUES (:id, :problem, :record) ON CONFLICT (id) DO NOTHING
        parameters: "{{ outputs.checked.bad }}"

  - id: count
    type: Sql
    sql: SELECT (SELECT count(*) FROM customers) AS imported, (SELECT count(*) FROM rejected) AS rejected

  - id: review
    type: CreateTask
    runIf: "{{ outputs.count.row.rejected > 0 }}"
    title: "Review {{ outputs.count.row.rejected }} rejected customers"

errors:
  - {id: alert, type: CreateTask, title: "Restart the import: {{ error.message }}"}

outputs:
  - {id: imported, type: INT, value: "{{ outputs.count.row.imported }}"}
  - {id: rejected, type: INT, value: "{{ outputs.count.row.rejected }}"}

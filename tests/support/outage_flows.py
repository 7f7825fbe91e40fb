"""Flows that fail until the test's service is up again."""


def calling(url, keys="", method="GET"):
    return f"""
id: sync
namespace: shop
dependencies: {{crm: {{breaker: {{failures: 50}}}}}}
tasks:
  - {{id: call, type: Http, method: {method}, uri: "{url}/crm", dependency: crm, skippable: true, {keys}}}
  - {{id: after, type: Log, message: done}}
"""

id: allow_failure
namespace: examples
description: A failure that does not matter enough to stop for. The execution ends as WARNING.

accepted:
  untold: A cold cache only makes the first requests slower.

tasks:
  - {id: warm_cache, type: Fail, errorMessage: The cache is away, allowFailure: true}
  - {id: publish, type: Log, message: Published}

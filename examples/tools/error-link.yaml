id: error_link
namespace: examples
description: A fallback stands in for the task that failed, and later tasks read its outputs as usual.

accepted:
  untold: The cached rate is good enough for a quote.

tasks:
  - id: rate
    type: Fail
    errorCode: RATES_UNAVAILABLE
    errorMessage: The rates service is down
    onError:
      - codes: [RATES_UNAVAILABLE]
        tasks:
          - {id: cached, type: Return, format: "1.08"}
        outputs: {value: "{{ outputs.cached.value }}"}

  - {id: quote, type: Log, message: "Quoting at {{ outputs.rate.value }}"}

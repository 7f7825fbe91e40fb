id: error_mapper
namespace: examples
description: A mapper turns a general error into one that retries and links can tell apart.

accepted:
  untold: Whoever runs this example sees how it ends.

tasks:
  - id: pay
    type: Function
    code: |
      ({ utils }) => utils.fail("Payment failed", "GATEWAY_ERROR", { reason: "card_expired" })
    errorMapper: |
      (error: StepError) => ({
        code: error.payload.reason.toUpperCase(),
        message: `${error.message}: ${error.payload.reason}`,
        retryable: false,
      })
    onError:
      - codes: [CARD_EXPIRED]
        tasks:
          - {id: ask, type: CreateTask, title: Ask the customer for a new card}

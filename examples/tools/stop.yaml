id: stop
namespace: examples
description: A deliberate stop gets past everything that would handle a failure.

tasks:
  - id: checks
    type: AllowFailure
    tasks:
      - {id: fraud, type: StopAndError, errorMessage: The order looks fraudulent}

  - {id: ship, type: Log, message: Shipped}

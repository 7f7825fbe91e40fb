id: crash
namespace: demo
description: >
  Kill the engine while `ship` runs, then run `stanchion recover`. The card is not charged again.
  Nobody knows whether the parcel was booked, so a person is asked.

accepted:
  untold: Whoever runs the demo sees how it ends.
  notUndone: The commands only print.

tasks:
  - id: charge
    type: Shell
    commands: [echo "Charged the card"]

  - id: ship
    type: Shell
    commands: [echo "Booking the parcel", sleep 30]
    onError:
      - codes: [INTERRUPTED]
        tasks:
          - {id: ask_carrier, type: CreateTask, title: Ask the carrier whether the parcel was booked}

  - {id: done, type: Log, message: The order is complete}

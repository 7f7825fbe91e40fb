id: onboard_customer
namespace: crm
description: Waits for the contract's details, and leaves a to-do.

tasks:
  - id: contract
    type: Wait
    description: Enter the details of the signed contract.
    form:
      - {id: plan, type: SELECT, values: [Basic, Team, Enterprise]}
      - {id: seats, type: INT, min: 1}

  - {id: welcome, type: CreateTask, title: "Book a welcome call for {{ outputs.contract.data.seats }} people"}

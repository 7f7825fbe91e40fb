id: import_prices
namespace: shop
description: Checks each supplier's prices. One bad list is a warning, not a failure.

accepted:
  untold: The demo leaves its failures for you to find in the console.

tasks:
  - id: suppliers
    type: ForEach
    values: [north, south, east, west]
    maxFailures: 1
    tasks:
      - id: check_list
        type: Fail
        condition: "{{ item.value == 'east' }}"
        errorCode: BAD_PRICE_LIST
        errorMessage: "Row 212 of {{ item.value }}.csv has no price"

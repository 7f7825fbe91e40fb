id: sync_contacts
namespace: crm
description: Its connection's client secret has expired, which no retry can mend.

inputs:
  - {id: base, type: URI, description: Where the shop's services are.}

accepted:
  untold: The demo leaves its failures for you to find in the console.

tasks:
  - {id: fetch_contacts, type: Http, uri: "{{ inputs.base }}/contacts", connection: crm, retry: true}

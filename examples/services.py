"""Stands in for every system that the examples call. Run it with `python services.py [PORT]`."""

import json
import sys
import threading
from collections import defaultdict
from contextlib import suppress

from stanchion.demo.loopback import json_reply, serving
from stanchion.demo.provisioning import Provisioning

CUSTOMERS = 50_000
PAGE_SIZE = 1_000
#: One request for a page in this many is over the rate limit.
RATE_LIMIT = 20
#: The CRM is down for this customer.
UNRECORDED_CUSTOMER = "C-503"


class Services:
    def __init__(self):
        self.provisioning = Provisioning()
        #: What has been written: by path, and then by idempotency key.
        self.written = defaultdict(dict)
        self.page_requests = 0

    def __call__(self, request):
        match request.path.split("/")[1:]:
            case ["customers"]:
                return self.page(int(request.query.get("cursor", 0)))
            case ["billing", "subscriptions"]:
                return self.subscribe(request)
            case ["crm", "customers", customer] if customer == UNRECORDED_CUSTOMER:
                return json_reply(503, {"error": "The CRM is down"})
            case ["crm", "customers", _] | ["warehouse", _]:
                return self.write(request)
            case _:
                return self.provisioning(request)

    def write(self, request):
        records, key = self.written[request.path], request.headers["Idempotency-Key"]
        records[key] = json.loads(request.body)
        kind = request.path.split("/")[2]
        return json_reply(200, {"id": f"{kind[:3].upper()}-{list(records).index(key) + 1}"})

    def subscribe(self, request):
        """The first call takes effect, and then its answer is lost."""
        is_repeat = request.headers["Idempotency-Key"] in self.written[request.path]
        reply = self.write(request)
        return reply if is_repeat else json_reply(504, {"error": "The gateway timed out"})

    def page(self, start):
        self.page_requests += 1
        if self.page_requests % RATE_LIMIT == 0:
            return json_reply(429, {"error": "Too many requests"}, {"Retry-After": "1"})
        end = min(start + PAGE_SIZE, CUSTOMERS)
        customers = [customer(number) for number in range(start + 1, end + 1)]
        return json_reply(200, {"customers": customers, "next": str(end) if end < CUSTOMERS else None})


def customer(number):
    """Seven of them are bad."""
    return {
        "id": number,
        "email": None if number % 9_973 == 0 else f"customer{number}@example.com",
        "balance": "n/a" if number % 20_011 == 0 else number % 500,
    }


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8099
    with serving(Services(), port) as url, suppress(KeyboardInterrupt):
        print(f"Listening at {url}; Ctrl-C stops it.", flush=True)
        threading.Event().wait()

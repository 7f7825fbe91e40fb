"""Stands in for a payment provider and a warehouse. Run it with `python provider.py`."""

import json
import threading
from contextlib import suppress

from stanchion.demo.loopback import json_reply, serving

SOLD_OUT = "B-200"


class Provider:
    """It carries out every request that it gets: a repeated one charges, or refunds, again."""

    def __init__(self):
        self.books = {"charges": [], "refunds": []}
        self.shipments = {}

    def __call__(self, request):
        match request.path.split("/")[1:]:
            case ["charges" | "refunds" as kind]:
                book = self.books[kind]
                book.append({"id": f"{kind[:2]}_{len(book) + 1}", **json.loads(request.body)})
                print(f"{kind}: {book[-1]}", flush=True)
                return json_reply(201, book[-1])
            case ["charges" | "refunds" as kind, reference]:
                found = (entry for entry in self.books[kind] if entry["reference"] == reference)
                return json_reply(200, next(found, {"id": None}))
            case ["shipments", order]:
                return self.ship(order, json.loads(request.body))
            case _:
                return json_reply(404, {"error": "There is no such path"})

    def ship(self, order, shipment):
        if shipment["sku"] == SOLD_OUT:
            return json_reply(409, {"error": "Sold out"})
        self.shipments[order] = shipment
        return json_reply(200, shipment)


if __name__ == "__main__":
    with serving(Provider(), 8098) as url, suppress(KeyboardInterrupt):
        print(f"Listening at {url}; Ctrl-C stops it.", flush=True)
        threading.Event().wait()

"""A shop's services, which fail in set ways, chosen by the last digit of the order."""

import time
from collections import Counter

from stanchion.demo.loopback import Reply, Request, json_reply

#: Long enough to see in a Gantt chart.
_LATENCY = 0.03


def _fault(status: int, code: str, detail: str) -> Reply:
    return json_reply(status, {"code": code, "detail": detail})


class Shop:
    def __init__(self) -> None:
        self._reservations: Counter[str] = Counter()

    def __call__(self, request: Request) -> Reply:
        time.sleep(_LATENCY)
        order = request.query.get("order", "")
        match request.path, order[-1:]:
            case "/orders", _:
                return json_reply(200, {"parcels": [f"{order}-A", f"{order}-B"]})
            case "/stock", "9":
                return _fault(409, "OUT_OF_STOCK", "Only 1 of the 3 desk lamps is in stock")
            case "/stock", "7" if self._is_locked(request):
                return _fault(409, "STOCK_LOCKED", "A stock count is under way")
            case "/sms", "7":
                return _fault(410, "NUMBER_GONE", "The number is no longer in use")
            case "/payments", "7":
                return _fault(502, "ACQUIRER_DOWN", "The card network is not taking charges")
            case "/payments", _:
                return json_reply(201, {"paymentId": f"PAY-{order}"})
            case "/courier", "8":
                time.sleep(2)
            case "/ledger", _:
                return _fault(503, "LEDGER_CLOSED", "The ledger is closed for the month's end")
            case "/transfers", _:
                return _fault(422, "DAILY_LIMIT", "The transfer is over the account's daily limit")
            case "/token", _:
                return json_reply(
                    401, {"error": "invalid_client", "error_description": "The secret has expired"}
                )
        return json_reply(200, {})

    def _is_locked(self, request: Request) -> bool:
        key = request.headers.get("Idempotency-Key", "")
        self._reservations[key] += 1
        return self._reservations[key] <= 2

"""A provisioning service that fails in set ways, chosen by the device's name."""

import re
import time
from collections import Counter
from contextlib import AbstractContextManager

from stanchion.demo.loopback import Reply, Request, json_reply, serving

#: Not ready for the first two calls of an activation, and its line test never answers in time.
FLAKY_DEVICE = "ONT-1001"
#: Billing is down for it.
UNBILLABLE_DEVICE = "ONT-2002"
#: Its exchange has no free port.
UNSERVED_DEVICE = "ONT-3003"

_DEVICE = re.compile(r"ONT-(\d+)")


def _envelope(status: int, content: str) -> Reply:
    namespace = 'xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/"'
    body = f"<soap:Envelope {namespace}><soap:Body>{content}</soap:Body></soap:Envelope>"
    return Reply(status, body, {"Content-Type": "text/xml; charset=utf-8"})


def _fault(code: str, text: str) -> Reply:
    """SOAP 1.1 sends every fault with status 500, which is why the flow needs a mapper."""
    fault = f"<faultcode>soap:Server.{code}</faultcode><faultstring>{text}</faultstring>"
    return _envelope(500, f"<soap:Fault>{fault}</soap:Fault>")


class Provisioning:
    def __init__(self) -> None:
        #: By idempotency key, so that every execution meets the same faults.
        self._activations: Counter[str] = Counter()

    def __call__(self, request: Request) -> Reply:
        named = _DEVICE.search(request.query.get("device") or request.body.decode(errors="replace"))
        if named is None:
            return _fault("UNKNOWN_DEVICE", "A device is named ONT- and a number")
        device, number = named[0], named[1]
        match request.path:
            case "/soap":
                return self._activate(device, number, request.headers.get("Idempotency-Key", device))
            case "/line-test":
                time.sleep(10 * (device == FLAKY_DEVICE))
                return json_reply(200, {"downMbps": 940})
            case "/accounts" if device == UNBILLABLE_DEVICE:
                return json_reply(503, {"error": "Billing is down for maintenance"})
            case "/accounts":
                return json_reply(201, {"accountId": f"ACC-{number}"})
            case _:
                return json_reply(404, {"error": "There is no such path"})

    def _activate(self, device: str, number: str, key: str) -> Reply:
        self._activations[key] += 1
        if device == UNSERVED_DEVICE:
            return _fault("NO_CAPACITY", "The exchange has no free port")
        if device == FLAKY_DEVICE and self._activations[key] <= 2:
            return _fault("DEVICE_NOT_READY", f"{device} is still booting")
        return _envelope(200, f"<ActivateResponse><serviceId>SVC-{number}</serviceId></ActivateResponse>")


def provisioning_service(port: int = 0) -> AbstractContextManager[str]:
    """Listens on loopback for as long as the block lasts, and gives its URL."""
    return serving(Provisioning(), port)

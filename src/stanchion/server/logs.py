"""The server's own log, on standard error. What flows log is stored with their executions instead."""

import json
import logging
import re

from stanchion.core.masking import MASK
from stanchion.core.scope import iso
from stanchion.settings import Settings

_WEBHOOK_KEY = re.compile(r"(/executions/webhook/[^/\s]+/[^/\s]+/)[^\s\"]+")
_HANDLER = "stanchion"


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": iso(record.created),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        entry = {name: _WEBHOOK_KEY.sub(rf"\1{MASK}", text) for name, text in entry.items()}
        if self._as_json:
            return json.dumps(entry)
        text = "\n".join(filter(None, (entry["message"], entry.get("exception"))))
        # Further lines are indented, so that no message can pass for an entry of its own.
        return f"{entry['time']} {entry['level']:<7} " + "\n    ".join(text.splitlines())


def configure(settings: Settings) -> None:
    handler, root = logging.StreamHandler(), logging.getLogger()
    handler.name = _HANDLER
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    root.handlers = [*(each for each in root.handlers if each.name != _HANDLER), handler]
    logging.getLogger("stanchion").setLevel(logging.INFO)
    logging.captureWarnings(True)

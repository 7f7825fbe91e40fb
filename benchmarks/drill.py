"""Times `stanchion drill` on a flow of 50 tasks, as a whole process. Run it with `python -m benchmarks.drill`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

GOAL_SECONDS = 2.0
_ROUNDS = 5


def _call(number: int) -> dict[str, Any]:
    """Each reads the one before. Every third is a write, and every fifth has an error link."""
    before = f"{{{{ outputs.call{number - 1}.data.id ?? 'none' }}}}" if number else "first"
    task: dict[str, Any] = {
        "id": f"call{number}",
        "type": "Http",
        "method": "GET" if number % 3 else "POST",
        "uri": f"https://service.example/{number}/{before}",
        "timeout": "30s",
        "retry": {"codes": ["transient"], "type": "exponential", "interval": "1m", "maxRetries": 3},
        "example": {"data": {"id": number}},
    }
    return task | ({} if number % 5 else {"onError": [{"codes": ["HTTP_409"]}]})


def flow() -> dict[str, Any]:
    alert = {"id": "alert", "type": "Slack", "connection": "ops", "messageText": "{{ error.message }}"}
    return {"id": "fifty", "tasks": [_call(number) for number in range(49)], "errors": [alert]}


def main() -> int:
    lengths = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fifty.json").write_text(json.dumps(flow()))
        command = [sys.executable, "-m", "stanchion", "drill", "fifty.json", "--json"]
        for _ in range(_ROUNDS):
            began = time.perf_counter()
            result = subprocess.run(
                command,
                cwd=folder,
                env={**os.environ, "STANCHION_HOME": folder},
                capture_output=True,
                check=False,
            )
            lengths.append(time.perf_counter() - began)
    (report,) = json.loads(result.stdout)["flows"]
    median = statistics.median(lengths)
    print(
        f"{len(report['trials'])} failures tried in {median:.2f} s (median of {_ROUNDS}; goal: {GOAL_SECONDS:g} s)"
    )
    return int(median >= GOAL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())

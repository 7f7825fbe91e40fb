"""Awaits `module:function` with arguments given as JSON, and prints its result as JSON."""

import asyncio
import json
import sys
from importlib import import_module

if __name__ == "__main__":
    module, name = sys.argv[1].split(":")
    function = getattr(import_module(module), name)
    print(json.dumps(asyncio.run(function(*json.loads(sys.argv[2])))))

"""Processes that run users' code, so that it can be stopped and cannot take the engine down.

`jobs` is what runs inside a worker. It, `wire`, `context` and `importing` are on the path of a worker's
start-up, so they import neither asyncio nor the flow definitions.
"""

"""What runs inside a worker. A job takes the `Engine` first, and gives a `Reply` or raises `Failure`."""

#: `wire.RESULT` or `wire.FAILED`, and its body.
Reply = tuple[int, bytes]

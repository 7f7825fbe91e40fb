"""What the engine and a worker say to each other.

On the socket, each message is a header (kind, length) and a body. A call is a JOB, then RUNNING when the
worker is about to enter the user's code, any number of QUESTIONs with their ANSWERs, and a RESULT or FAILED.

Log lines travel with the worker's standard output, which keeps them in order with what it prints.
"""

import struct

HEADER = struct.Struct("!BQ")

#: `marshal` of the job's name and arguments.
JOB = 1
RUNNING = 2
#: A method of `CodeContext`, `checkpoint` or `save_checkpoint`; and, after a space, its argument if it takes one.
QUESTION = 3
#: JSON.
ANSWER = 4
#: JSON.
RESULT = 5
#: JSON: the arguments of a `Failure`.
FAILED = 6

#: Starts a log record in the output: its level, a space, and its message with `RECORD_NEWLINE` for newlines.
RECORD = "\x1e\x01"
RECORD_NEWLINE = "\x1e\x02"
#: Marks a line of the output as written to `sys.stderr`.
STDERR = "\x1e\x03"


def frame(kind: int, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body)) + body

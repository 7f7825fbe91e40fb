"""The decisions: what an execution does next, given what has happened to it.

An execution's state changes only by applying facts (`facts/`), and `chain.advance` looks at that state
and takes whatever step is due. It may be called at any time, so carrying on after a crash, a restart or a
skip is the same code as running for the first time. Nothing here does I/O, awaits or reads a clock: all of
that is asked of the `Host`.
"""

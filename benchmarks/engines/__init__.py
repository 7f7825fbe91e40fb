"""One module for each engine. Its `session(address, mode)` opens the engine and gives a `Prepare`."""

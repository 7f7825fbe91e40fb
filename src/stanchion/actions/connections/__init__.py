"""Named connections: credentials that are stored once, encrypted, and that flows refer to by name."""

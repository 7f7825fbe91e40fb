"""Users, their roles, tokens and sessions, and the audit log."""

TABLES = ""

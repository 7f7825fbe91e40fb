"""How far each trigger has come."""

TABLES = ""

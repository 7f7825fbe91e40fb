"""Executions as lines for a person to read. Nothing here prints."""

"""The Sql action, for PostgreSQL and SQLite."""

from stanchion.actions.sql.action import Sql

__all__ = ["Sql"]

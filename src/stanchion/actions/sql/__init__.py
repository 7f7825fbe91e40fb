"""The Sql action, for PostgreSQL and SQLite."""

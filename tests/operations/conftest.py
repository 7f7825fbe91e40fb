from triggers.conftest import client, database, open_engine  # noqa: F401 - fixtures

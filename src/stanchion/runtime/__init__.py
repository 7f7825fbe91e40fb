"""The asyncio driver: it commits what the core decides, and only then acts on it."""

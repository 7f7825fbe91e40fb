"""The server: the REST API, the console, and what must happen while nobody is asking."""

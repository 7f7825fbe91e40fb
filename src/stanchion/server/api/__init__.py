"""The routes under /api/v1. A handler's name, in camelCase, is its operation id."""

"""Typed flow definitions, and how a document becomes one."""

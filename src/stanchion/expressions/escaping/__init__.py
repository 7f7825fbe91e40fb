"""Keeps data as data: each escaper knows one kind of text, and what a value may be at each place in it."""

"""Finds out what the report says of a result."""

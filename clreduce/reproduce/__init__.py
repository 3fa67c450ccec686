"""Finds the failure that an input shows, and measures it."""

"""Feeds damaged input to each parser that we wrote."""

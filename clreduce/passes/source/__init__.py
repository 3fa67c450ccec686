"""Passes over the typed tree of a program."""

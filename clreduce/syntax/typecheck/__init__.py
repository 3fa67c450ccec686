"""Gives the tree its symbols, types and constants, and finds what is not valid."""

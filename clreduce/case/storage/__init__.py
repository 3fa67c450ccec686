"""Reads and writes `case.toml` and the files beside it."""

"""Tests every operation of the reference against an exact model: `python -m tests.sweep`."""

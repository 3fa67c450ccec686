"""Compares two runs' outputs, and says which differences the specification forbids."""

"""Rewrites that keep a program's meaning. Each lists its plans, and runs nothing."""

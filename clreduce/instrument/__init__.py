"""Rewrites a program into the same program with guards or probes."""

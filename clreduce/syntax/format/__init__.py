"""Lays source text out for reading."""

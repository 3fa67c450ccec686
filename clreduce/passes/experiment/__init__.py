"""Passes over the host's steps, the launches and the data."""

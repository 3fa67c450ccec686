"""Turns a case into an observation, in worker processes. It gives no verdict."""

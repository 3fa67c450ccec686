"""Turns a case into an observation, in worker processes. It never judges."""

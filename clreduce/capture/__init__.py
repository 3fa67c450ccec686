"""Turns a running application into a case."""

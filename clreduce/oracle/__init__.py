"""Turns a case into a verdict: predicates, signatures, repeats, undefined behaviour."""

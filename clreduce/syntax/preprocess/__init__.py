"""Runs directives and expands macros, keeping each token's way back to the user's text."""

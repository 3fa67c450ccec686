"""Passes over text, which also reduce what does not parse."""

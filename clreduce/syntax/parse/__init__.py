"""Turns preprocessed tokens into a tree."""

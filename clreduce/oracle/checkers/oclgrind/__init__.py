"""Runs any case on Oclgrind, and reads its reports."""

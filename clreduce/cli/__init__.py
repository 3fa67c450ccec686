"""The commands and the progress display. No logic."""

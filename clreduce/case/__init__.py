"""Cases and edits, and how they are read and written."""

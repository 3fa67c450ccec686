"""What is particular to the embedded PoCL."""

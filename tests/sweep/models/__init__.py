"""What the specification says of each operation, in exact arithmetic."""

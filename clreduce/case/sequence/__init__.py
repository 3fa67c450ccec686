"""What the host's steps do to memory, and which sequences of them are legal."""

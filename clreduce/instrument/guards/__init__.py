"""Guards: code that reports the undefined behaviour which Oclgrind lets through."""

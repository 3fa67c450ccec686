"""An offline compiler as the thing under test. docs/compilers.md describes it."""

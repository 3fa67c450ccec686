"""The search: from a case that fails to the smallest case that fails in the same way."""

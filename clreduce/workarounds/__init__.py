"""From a finished reduction to a verified change of the user's own files that avoids the bug."""

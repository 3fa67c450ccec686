"""Causes of a failure that are not the driver's. Each gives a clause for the user, or None."""

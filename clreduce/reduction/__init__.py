"""The whole job in order: find the failure, calibrate, search, confirm, explain."""

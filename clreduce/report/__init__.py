"""The output folder: host programs and the report."""

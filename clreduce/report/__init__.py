"""Makes the host programs, REPORT.md and the archive. It writes no file itself."""

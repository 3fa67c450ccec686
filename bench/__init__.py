"""Benchmarks of clreduce and of its peers."""

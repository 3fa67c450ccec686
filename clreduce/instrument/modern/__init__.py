"""Lowers OpenCL C 2.0, 3.0 and sub-groups to what Oclgrind runs."""

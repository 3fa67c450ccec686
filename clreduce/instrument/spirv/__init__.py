"""Translates a module into OpenCL C with guards, so that Oclgrind can run and check it."""

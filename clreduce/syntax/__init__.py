"""OpenCL C as tokens, macros, a typed tree and text edits."""

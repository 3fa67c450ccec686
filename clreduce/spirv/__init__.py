"""SPIR-V modules: reading, writing, listing, validating and patching them."""

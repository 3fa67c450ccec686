"""Passes over SPIR-V modules. `spirv/patching` keeps the module valid around their patches."""

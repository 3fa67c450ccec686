"""Measurements on SPIR-V modules. docs/spirv.md gives the commands."""

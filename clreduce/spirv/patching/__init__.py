"""Patches to a module, which can be applied together and leave it valid."""

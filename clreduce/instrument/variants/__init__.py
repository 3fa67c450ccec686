"""Programs that make other choices wherever the specification gives a device one."""

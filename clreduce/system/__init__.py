"""All that depends on the operating system."""

from clreduce.system.commands import Cancelled, Finished, run_command
from clreduce.system.folders import locked, scratch_folder
from clreduce.system.usage import usable_cores

__all__ = ["Cancelled", "Finished", "locked", "run_command", "scratch_folder", "usable_cores"]

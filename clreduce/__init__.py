"""An automatic reducer for OpenCL driver bugs. The names in `__all__` are the whole public API.

result = clreduce.reduce("big.cl", clreduce.Options(predicates=["segfault"]))
print(result.kernel)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clreduce.api import *  # noqa: F403

_HOMES = {
    "Bug": "campaign.index",
    "Diagnosis": "reproduce.diagnosis",
    "Index": "campaign.index",
    "InputError": "errors",
    "Observation": "driver.observation",
    "Options": "options",
    "Progress": "progress",
    "Result": "result",
    "Verdict": "report.findings",
    "Watcher": "progress",
    "Workaround": "workarounds.outcome",
    "Workarounds": "workarounds.outcome",
    "batch": "campaign.command",
    "reduce": "commands.reduce",
    "resume": "commands.resume",
    "run": "commands.run",
    "verify": "commands.verify",
    "workaround": "commands.workaround",
}
if not TYPE_CHECKING:
    __all__ = [*_HOMES]


def __getattr__(name: str) -> object:
    """Imports on first use, so that a worker or a command loads only what it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'clreduce' has no attribute {name!r}")
    return getattr(import_module(f"clreduce.{_HOMES[name]}"), name)

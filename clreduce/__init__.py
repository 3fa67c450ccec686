"""An automatic reducer for OpenCL driver bugs. The names in `__all__` are the whole public API.

result = clreduce.reduce("big.cl", clreduce.Options(predicates=["segfault"]))
print(result.kernel)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clreduce.api import *  # noqa: F403

__all__ = [  # noqa: F405
    "Bug",
    "Diagnosis",
    "Index",
    "InputError",
    "Observation",
    "Options",
    "Progress",
    "Result",
    "Verdict",
    "Watcher",
    "Workaround",
    "Workarounds",
    "batch",
    "reduce",
    "resume",
    "run",
    "verify",
    "workaround",
]


def __getattr__(name: str) -> object:
    """Imports on first use, since each worker process imports this package and must start fast."""
    if name not in __all__:
        raise AttributeError(f"module 'clreduce' has no attribute {name!r}")
    return getattr(import_module("clreduce.api"), name)

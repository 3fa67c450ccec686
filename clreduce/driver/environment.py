"""The environment in which a driver is loaded."""

from pathlib import Path

from clreduce.system.loader import only_driver
from clreduce.system.processes import CAN_FORK, children

CACHES_OFF = {
    "AMD_COMGR_CACHE": "0",
    "CUDA_CACHE_DISABLE": "1",
    "MESA_SHADER_CACHE_DISABLE": "true",
    "NEO_CACHE_PERSISTENT": "0",
    "POCL_KERNEL_CACHE": "0",
    "PYOPENCL_NO_CACHE": "1",
}
WORKER = "clreduce.driver.opencl.serve"
"""The module that loads a driver."""
_FOR_PYTHON = {
    # What a driver reads from freed memory should differ between workers as little as can be.
    "PYTHONHASHSEED": "0",
    # They would pass for the driver's messages.
    "PYTHONWARNINGS": "ignore",
    # NumPy would start a thread for each core.
    "OPENBLAS_NUM_THREADS": "1",
}


def driver_environment(icd: str, scratch: Path) -> dict[str, str]:
    return {
        **CACHES_OFF,
        **only_driver(icd, scratch),
        # PoCL fills this folder even with its cache off.
        "POCL_CACHE_DIR": str(scratch / "cache"),
        **_FOR_PYTHON,
    }


def prepare_workers() -> None:
    """Has their imports made in the background."""
    if CAN_FORK:
        children().fork_server(WORKER, _FOR_PYTHON)

"""Where the OpenCL loader finds drivers, and how to show it only one of them."""

import ctypes
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from clreduce.system.folders import write_bytes

_HAS_VENDORS_FOLDER = sys.platform not in ("win32", "darwin")
_ONLY_DRIVER = "CLREDUCE_ONLY_DRIVER"


def embedded_drivers() -> list[str]:
    """The libraries that PyOpenCL's extras have installed, with Oclgrind last."""
    spec = find_spec("pyopencl")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / ".libs"
    files = sorted(folder.glob("*.icd"), key=lambda file: file.stem == "oclgrind")
    return [str((folder / name).resolve()) for name in _named_in(files)]


def installed_drivers() -> list[str]:
    """Each driver's library, the system's first. An empty name stands for all of the loader's."""
    if not _HAS_VENDORS_FOLDER:
        return [""]
    embedded = embedded_drivers()
    names = [*os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep), *_system_drivers()]
    by_file = {os.path.realpath(name): name for name in names if name}
    ours = {os.path.basename(library) for library in embedded}
    system = [name for file, name in by_file.items() if os.path.basename(file) not in ours]
    return [os.path.abspath(name) if os.sep in name else name for name in system] + embedded


def _system_drivers() -> list[str]:
    """Follows ocl-icd's manual, where OCL_ICD_VENDORS is a folder, an .icd file or a library."""
    chosen = os.environ.get("OCL_ICD_VENDORS", "")
    usual = Path(os.environ.get("OPENCL_VENDOR_PATH") or "/etc/OpenCL/vendors")
    if not chosen:
        folders = [usual, Path(sys.prefix, "etc/OpenCL/vendors")]
    elif os.path.isdir(chosen):
        folders = [Path(chosen)]
    elif chosen.endswith(".icd"):
        return _named_in([usual / chosen, Path(chosen)])
    else:
        return [chosen]
    return _named_in([file for folder in folders for file in sorted(folder.glob("*.icd"))])


def _named_in(files: list[Path]) -> list[str]:
    names = []
    for file in files:
        with suppress(OSError):
            names.append(os.fsdecode(file.read_bytes().strip()))
    return names


def only_driver(library: str, scratch: Path) -> dict[str, str]:
    """The environment of a child that loads this driver alone, so that no other can harm it."""
    if not library:
        return {}
    vendors = scratch / "vendors"
    vendors.mkdir()
    write_bytes(vendors / "driver.icd", os.fsencode(library) + b"\n")
    return {"OCL_ICD_VENDORS": str(vendors), _ONLY_DRIVER: "1"}


def hide_other_drivers() -> None:
    """For that child to call after importing PyOpenCL, which adds the embedded drivers."""
    if _ONLY_DRIVER in os.environ:
        os.environ.pop("PYOPENCL_HOME", None)
        os.environ.pop("OCL_ICD_FILENAMES", None)


def loader_of(extension: str) -> ctypes.CDLL:
    """The loader that PyOpenCL's extension module is linked to."""
    if sys.platform != "win32":
        return ctypes.CDLL(extension)  # dlsym searches a library's dependencies too.
    # PyOpenCL's wheel brings a loader of its own, with a hash in its name.
    bundled = Path(extension).parents[1].glob("pyopencl.libs/opencl*.dll")
    return ctypes.CDLL(str(next(bundled, "OpenCL.dll")))


def flush_c_streams() -> None:
    """Kernels print through the C library, which holds text back when it goes to a file."""
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)

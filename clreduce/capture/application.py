"""Runs the application with the shim loaded, on the user's terminal and in the user's folder."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from clreduce.capture.headers import saving_headers
from clreduce.capture.identity import take_application
from clreduce.capture.native import compiled_shim
from clreduce.capture.recording import begin_recording, end_recording
from clreduce.capture.schema import Ending
from clreduce.driver.devices import platforms
from clreduce.errors import InputError
from clreduce.system import scratch_folder
from clreduce.system.folders import write_bytes
from clreduce.system.loader import embedded_drivers, installed_drivers
from clreduce.system.processes import children
from clreduce.system.watchdog import kill_marked

_GRACE_SECONDS = 1.0

# A program that comes from one of these caches is a binary, and has no source to reduce.
_CACHES_OFF = {
    "GMX_OCL_NOGENCACHE": "1",
    "OPENCV_OPENCL_CACHE_ENABLE": "false",
    "PYOPENCL_NO_CACHE": "1",
}
_CACHE_FOLDERS = ("CLFFT_CACHE_PATH", "VIENNACL_CACHE_PATH")


@dataclass(frozen=True)
class Settings:
    builds_only: bool = False
    disk_limit: int = 4 << 30
    """In bytes, for the launches."""
    sync: bool = False
    """Whether the recording must survive a crash of the whole machine."""
    timeout: float | None = None
    waits: bool = True
    """Whether the shim waits for each launch, and reads its memory back."""


def parse_size(text: str) -> int:
    """`500M`, `2GB` or `1.5 GiB`, in bytes. All count in 1024s."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d*)?) ?([kmgt])(?:i?b)?", text.strip().lower())
    if not match:
        raise InputError(f"Cannot read the size '{text}'. Give it with a unit, as in 500M or 2G.")
    return int(float(match[1]) * 1024 ** ("kmgt".index(match[2]) + 1))


def record(command: Sequence[str], folder: Path, settings: Settings) -> None:
    """Leaves the recording in `folder`, which must not exist yet."""
    shim, folder = compiled_shim(), folder.resolve()
    if not shutil.which(command[0]):
        raise InputError(
            f"Cannot run '{command[0]}': it is missing or not executable. Give its path, as in "
            "./app, or its interpreter, as in python app.py."
        )
    with scratch_folder() as scratch:
        # LD_PRELOAD cannot quote a space or a colon, and a socket's path is at most 107 bytes.
        if not re.fullmatch(rb"[^\s:]{1,100}", os.fsencode(scratch)):
            raise InputError("capture needs a short TMPDIR without spaces. Try TMPDIR=/tmp.")
        (scratch / shim.name).symlink_to(shim)
        begin_recording(folder)
        with saving_headers(folder, scratch) as socket, children().marking() as mark:
            environment = _environment(scratch / shim.name, socket, folder, settings)
            environment |= _embedded_drivers(scratch)
            ending = _run(command, environment, mark, settings.timeout)
            end_recording(folder, replace(ending, application=take_application(folder)))


def lacks_driver() -> bool:
    """Whether the system has none, so that the application gets the embedded ones."""
    chosen, conda = os.environ.get("OCL_ICD_VENDORS", ""), os.environ.get("CONDA_PREFIX")
    if os.environ.get("OCL_ICD_FILENAMES") or os.path.isfile(chosen):
        return False
    # The loader of a conda environment looks there, and ours would not.
    if conda and not chosen and any(Path(conda, "etc/OpenCL/vendors").glob("*.icd")):
        return False
    return installed_drivers() == embedded_drivers() != []


def _embedded_drivers(scratch: Path) -> dict[str, str]:
    if not lacks_driver():
        return {}
    vendors = scratch / "vendors"
    vendors.mkdir()
    libraries = [platform.icd for platform in platforms() if platform.library]
    for library in libraries:
        (vendors / f"{Path(library).name}.icd").touch()
    # Applications take the first platform, which must not be Oclgrind. Loaders go by the folder's
    # own order, and ocl-icd would also put Oclgrind first for claiming to be a GPU.
    for name, library in zip(os.listdir(vendors), libraries, strict=True):
        write_bytes(vendors / name, os.fsencode(library) + b"\n")
    return {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_PLATFORM_SORT": "none"}


def _environment(shim: Path, socket: Path, folder: Path, settings: Settings) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _CACHE_FOLDERS}
    switches = {"CLREDUCE_BUILDS_ONLY": settings.builds_only, "CLREDUCE_SYNC": settings.sync}
    switches["CLREDUCE_NO_WAIT"] = not settings.waits
    if os.environ.get("OPENCL_LAYERS"):
        inherited["OPENCL_LAYERS"] = _extended("OPENCL_LAYERS", str(shim))
    return {
        **inherited,
        **_CACHES_OFF,
        **{name: "1" for name, is_on in switches.items() if is_on},
        "CLREDUCE_RECORDING": str(folder),
        "CLREDUCE_DISK_LIMIT": str(settings.disk_limit),
        "CLREDUCE_SOCKET": str(socket),
        "LD_PRELOAD": _extended("LD_PRELOAD", str(shim)),
        # AddressSanitizer refuses to start when another library is loaded before it.
        "ASAN_OPTIONS": _extended("ASAN_OPTIONS", "verify_asan_link_order=0"),
    }


def _extended(variable: str, item: str) -> str:
    return ":".join(filter(None, (os.environ.get(variable), item)))


def _run(
    command: Sequence[str], environment: dict[str, str], mark: str, timeout: float | None
) -> Ending:
    try:
        process = subprocess.Popen(command, env={**environment, mark: "1"}, close_fds=False)
    except OSError as problem:
        raise InputError(f"Cannot run {command[0]}: {problem.strerror}.") from None
    try:
        return Ending(process.wait(timeout))
    except subprocess.TimeoutExpired:
        ending = Ending(stopped_by="--timeout")
    except KeyboardInterrupt as interrupt:
        ending = Ending(stopped_by=str(interrupt) or "Ctrl-C")
        # The application may want to tidy up. The terminal has sent it Ctrl-C already.
        if ending.stopped_by != "Ctrl-C":
            process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(_GRACE_SECONDS)
    kill_marked(mark)
    process.kill()
    process.wait()
    return ending

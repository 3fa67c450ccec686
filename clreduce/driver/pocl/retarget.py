"""Lets the embedded PoCL compile on a processor that is newer than its LLVM.

LLVM 14 calls a processor that it does not know, such as AMD's Zen 5, `generic`. PoCL passes that
name to clang, which refuses it, so every build fails. PoCL 3.0 has no setting for the name, and
LLVM is linked into it. So we run a copy in which LLVM's `getHostCPUName` returns a name of ours.
No other byte differs, and so the copy's backtraces are the original's.
"""

import os
import shutil
import struct
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from clreduce.driver.pocl.files import files_of, packages_of
from clreduce.system.folders import writing

# Where `llvm::sys::getHostCPUName` lies in pocl-binary-distribution 3.0, and how it begins.
_FUNCTION = 0x42E6BC0
_FIRST_BYTES = bytes.fromhex("31c04889de0fa24887de85c0742d4189c1")

# PoCL picks its built-ins by the processor's flags. These are the models that they were compiled
# for. With an older one, LLVM aborts on a call such as `tgamma` of a `float16`.
_TARGETS = {
    "skylake-avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "haswell": {"avx2", "abm", "bmi1", "bmi2", "f16c", "fma", "movbe"},
    "ivybridge": {"avx", "f16c"},
    "sandybridge": {"avx"},
    "penryn": {"sse4_1"},
    "core2": {"ssse3"},
    "x86-64": set(),
}


def target_for(flags: set[str]) -> str:
    """The newest model whose code runs on a processor with these flags, as Linux spells them."""
    return next(name for name, needed in _TARGETS.items() if needed <= flags)


def can_retarget(library: str) -> bool:
    with open(library, "rb") as file:
        file.seek(_FUNCTION)
        return file.read(len(_FIRST_BYTES)) == _FIRST_BYTES


def retargeted(library: str, target: str) -> str:
    """The copy of the library that compiles for `target`. Writes any file that it lacks."""
    # It must outlast this run, as an output folder's `vendors` names it.
    home = user_cache_path("clreduce") / f"{Path(library).stem}-{target}"
    for file in files_of(library):
        copy = home / file.relative_to(packages_of(library))
        if not copy.exists():
            _write_copy(file, copy, _returning(target) if file == Path(library) else b"")
    return str(home / Path(library).relative_to(packages_of(library)))


def _returning(text: str) -> bytes:
    """An x86-64 function that returns an `llvm::StringRef` to the text, which follows it."""
    give_length = b"\xba" + struct.pack("<I", len(text)) + b"\xc3"  # mov edx, length; ret
    give_address = b"\x48\x8d\x05" + struct.pack("<i", len(give_length))  # lea rax, [rip + 6]
    return give_address + give_length + text.encode()


def _write_copy(file: Path, copy: Path, function: bytes) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    # Another clreduce may be writing, or loading, the same file.
    with writing(copy), TemporaryDirectory(dir=copy.parent) as drafts:
        draft = shutil.copyfile(file, Path(drafts, file.name))
        with draft.open("r+b", buffering=0) as written:
            if function:
                written.seek(_FUNCTION)
                written.write(function)
            os.fsync(written.fileno())
        draft.replace(copy)

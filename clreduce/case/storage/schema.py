"""The names in the case format, which its reader and its writer share."""

from clreduce.case import steps
from clreduce.case.memory import Data
from clreduce.case.model import Case, Program
from clreduce.spirv.reading import BINARY
from clreduce.syntax.source import Source

VERSION = 2
"""The newest. A case is written in the oldest version that can hold it."""
CASE_FILE = "case.toml"
KERNEL_FILE = "kernel.cl"
DEFAULT_PROGRAM = "main"

STEP_KINDS: dict[str, type[steps.Step]] = {
    "build": steps.Build,
    "compile": steps.Compile,
    "link": steps.Link,
    "fetch-binaries": steps.FetchBinaries,
    "reload-binaries": steps.ReloadBinaries,
    "create-kernel": steps.CreateKernel,
    "query-kernel": steps.QueryKernel,
    "write": steps.Write,
    "copy": steps.Copy,
    "launch": steps.Launch,
    "copy-rect": steps.CopyRect,
    "fill": steps.Fill,
    "fill-image": steps.FillImage,
    "map": steps.Map,
    "unmap": steps.Unmap,
    "store": steps.Store,
    "load": steps.Load,
    "marker": steps.Marker,
    "barrier": steps.Barrier,
    "flush": steps.Flush,
    "finish": steps.Finish,
    "wait": steps.Wait,
    "set-event": steps.SetEvent,
    "retain": steps.Retain,
    "release": steps.Release,
    "release-event": steps.ReleaseEvent,
    "release-queue": steps.ReleaseQueue,
}

QUEUE_PROPERTIES = ("out_of_order", "profiling")

_KEYS = {"global_size": "global", "local_size": "local", "arguments": "args"}
_HEADER_SUFFIXES = (".h", ".hpp", ".clh", ".cl", ".inc")
_TAKEN = (KERNEL_FILE, "piglit.cl")


def key_of(field: str) -> str:
    """A step's keys are its fields' names, shortened to those of the command line."""
    return _KEYS.get(field, field)


def numbered_source(number: int, suffix: str = ".cl") -> str:
    return f"kernel{number if number > 1 else ''}{suffix}"


def source_path(case: Case, program: Program) -> str:
    return numbered_source(case.programs.index(program) + 1, BINARY if program.module else ".cl")


def header_folder(case: Case, program: Program) -> str:
    """Headers lie beside `kernel.cl`, unless one might meet another file of its name there."""
    names = [header.name.lower() for header in program.files[1:]]
    harmless = all(name.endswith(_HEADER_SUFFIXES) and name not in _TAKEN for name in names)
    if not names or (harmless and len(case.programs) == 1):
        return "."
    return f"headers{case.programs.index(program) + 1}"


def header_paths(case: Case, program: Program) -> list[str]:
    builds = (s for s in case.steps if isinstance(s, steps.Build | steps.Compile))
    below = next((s.headers_in for s in builds if s.program == program.name), "")
    folder = f"{header_folder(case, program)}/{below}".removesuffix("/")
    return [f"{folder}/{header.name}".removeprefix("./") for header in program.files[1:]]


def source_files(case: Case) -> dict[str, Source]:
    """Each source by its path in the case's folder."""
    files: dict[str, Source] = {}
    for program in (each for each in case.programs if each.files):
        paths = [source_path(case, program), *header_paths(case, program)]
        files |= zip(paths, program.files, strict=True)
    return files


def module_files(case: Case) -> dict[str, Data]:
    """Each SPIR-V module by its path in the case's folder."""
    return {source_path(case, p): Data(p.module.raw) for p in case.programs if p.module}

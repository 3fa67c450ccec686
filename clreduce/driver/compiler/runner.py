"""Runs a case's compiler on its source, in scratch space."""

from threading import Event, Lock, Semaphore

from clreduce.case.model import HEADERS_HERE, Case
from clreduce.case.storage.schema import header_folder, source_files, source_path
from clreduce.case.units import options_of
from clreduce.driver.compiler.command import Words, command_line
from clreduce.driver.compiler.known import name_of, recognised
from clreduce.driver.compiler.output import death, frames_in, without_colours
from clreduce.driver.compiler.parsing import installed
from clreduce.driver.compiler.stacks import stack_in, writing_stack_to
from clreduce.driver.environment import CACHES_OFF
from clreduce.driver.observation import Observation
from clreduce.errors import DeviceError, InputError
from clreduce.system import Cancelled, Finished, run_command, scratch_folder
from clreduce.system.frame import Frame
from clreduce.system.usage import memory_per_run
from clreduce.text import encoded

_QUICK_STACKS = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
"""LLVM's symbolizer takes several times as long as the compilation."""
_VERSION_SECONDS = 20.0


def candidate_files(case: Case) -> dict[str, bytes]:
    """As they lie in the output folder. The compiler is given the first."""
    if module := case.programs[0].module:
        return {source_path(case, case.programs[0]): module.raw}
    return {name: encoded(source.text) for name, source in source_files(case).items()}


def command_of(case: Case) -> list[str]:
    """What runs in a folder of the case's files."""
    program, (start, known) = case.programs[0], recognised(case.compiler)
    options = options_of(case, program.name)
    if program.files[1:]:
        options += HEADERS_HERE.replace(".", header_folder(case, program))
    line = command_line(case.compiler, options.strip(), next(iter(candidate_files(case))))
    # Otherwise clang preprocesses again after a crash, into the temporary folder.
    if known.is_clang and not {"-cc1", "-fno-crash-diagnostics"} & set(line):
        line.insert(start + 1, "-fno-crash-diagnostics")
    return line


class Compiler:
    """A `Target` for the cases that have a command. Each run is a fresh process."""

    def __init__(self, jobs: int) -> None:
        self.runs = 0
        self._memory = memory_per_run(jobs)
        self._slots, self._lock = Semaphore(jobs), Lock()
        self.controls: dict[object, Observation] = {}
        """What each command did with a trivial kernel."""

    def run(
        self,
        case: Case,
        *,
        timeout: float,
        memory: int | None = None,
        outputs: bool = False,
        fresh: bool = False,
        repeat: int = 0,
        rebuild: bool = True,
        cancel: Event | None = None,
    ) -> Observation:
        memory = memory or self._memory
        finished, stack = self._execute(case, timeout, memory, cancel)
        said, code = without_colours(finished.output), finished.returncode
        signal = death(code, said) if code else ""
        excess = "memory" if finished.peak_memory > memory else "hang"
        return Observation(
            excess if code is None else "crash" if signal else "error" if code else "ok",  # type: ignore[arg-type]
            name_of(case.compiler),
            error=0 if signal else code or 0,
            signal=signal,
            frames=(frames_in(said) or stack) if signal else (),
            log=said,
            messages=said,
            seconds=finished.seconds,
            step_seconds=(finished.seconds,),
            peak_memory=finished.peak_memory,
        )

    def _execute(
        self, case: Case, timeout: float, memory: int, cancel: Event | None
    ) -> tuple[Finished, tuple[Frame, ...]]:
        with self._slots, scratch_folder() as folder:
            if cancel and cancel.is_set():
                raise Cancelled
            for name, content in candidate_files(case).items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
            with self._lock:
                self.runs += 1
            variables, stack = CACHES_OFF | _QUICK_STACKS, folder / ".stack"
            if not recognised(case.compiler)[1].is_clang:
                variables |= writing_stack_to(stack)
            try:
                finished = run_command(command_of(case), folder, timeout, variables, cancel, memory)
            except InputError as problem:
                raise _cannot_start(case.compiler, problem) from None
            return finished, stack_in(stack)


def _cannot_start(words: Words, problem: InputError) -> InputError:
    try:
        installed(words[0])
    except InputError as missing:
        problem = missing
    return DeviceError(str(problem))


def version_of(words: Words) -> str:
    """What the compiler says of itself. Empty if it says nothing."""
    start, known = recognised(words)
    # Of `sh compile.sh {}`, the first word would tell about the shell.
    if not known.version or not (known.name or _is_direct(words)):
        return ""
    with scratch_folder() as folder:
        finished = run_command([*words[: start + 1], *known.version], folder, _VERSION_SECONDS)
        written = [folder / name for name in known.version if (folder / name).is_file()]
        said = written[0].read_text(errors="replace") if written else finished.output
    lines = (line.strip("\0 ") for line in said.splitlines() if not line.startswith(_LOCAL))
    return "\n".join(filter(None, lines))[:1000] if finished.returncode == 0 else ""


_LOCAL = ("InstalledDir", "Configuration file", "Thread model")


def _is_direct(words: Words) -> bool:
    return name_of(words).rstrip("0123456789.") not in ("env", "sh", "bash", "python", "timeout")

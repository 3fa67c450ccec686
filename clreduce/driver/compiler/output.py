"""Reads from a compiler's output how it failed. Exit codes say little: ocloc has one for all."""

import re
import signal
from collections.abc import Iterator
from contextlib import suppress

from clreduce.system.frame import Frame
from clreduce.system.processes import cause_of_death
from clreduce.system.symbols import readable, without_parameters

FATAL_ERROR = "fatal error"
"""In place of a signal, where the compiler gives up by itself."""

_NOT_QUOTED = r"^(?![ \t]|\S*: (?:warning|note):)"
"""Clang indents the source that it quotes, or puts a caret under it: see `own_words`."""
_ASSERTION = re.compile(
    _NOT_QUOTED + r".*(Assertion\b.*failed|[Aa]ssertion failed|UNREACHABLE executed"
    r"|terminate called|panicked at).*",
    re.MULTILINE,
)
_FATAL = re.compile(
    _NOT_QUOTED + r".*?(error in backend|LLVM ERROR|(?i:internal compiler error)).*", re.MULTILINE
)
_SIGNALS_IN_WORDS = {
    r"Segmentation (fault|violation)|[Aa]ccess violation": "SIGSEGV",
    r"Aborted|Abnormal termination": "SIGABRT",
    r"Illegal instruction": "SIGILL",
    r"Bus error": "SIGBUS",
    r"Floating[- ]point exception": "SIGFPE",
    r"Killed": "SIGKILL",
}
"""How clang's driver, IGC and a wrapper's shell tell of a death."""
_TELLS_OF_DEATH = re.compile(
    r"^(?:.*(?:unable to execute command|Internal Compiler Error|: line \d+: +\d+)|"
    r"(?=Segmentation fault|Aborted)).*",
    re.MULTILINE,
)
_FRAMES = tuple(
    re.compile(pattern)
    for pattern in (
        # LLVM's, with a symbolizer and without one, and then glibc's.
        r" *#\d+ (?P<at>0x\w+) (?P<name>.*?) ?(\((?P<file>[^()]*)\+0x\w+\)|\S+:\d+:\d+)?",
        r"\d+ +(?P<file>\S+) +(?P<at>0x\w+)( (?P<name>.*) \+ \d+)?",
        r"(?P<file>[^\s(\[]+)(\((?P<name>\w*)[^)]*\))? ?\[(?P<at>0x\w+)\]",
    )
)
_REPORTS_FAILURE = re.compile(
    r"PrintStackTrace|RunSignalHandlers|CleanupOnSignal|SignalHandler|CrashRecoveryContext::Handle"
    r"|Process::Exit|report_fatal_error|reportFatal\w+Error|llvm_unreachable|_sigtramp|__restore_rt"
)
_PAGE = 0x1000


def without_colours(output: str) -> str:
    return re.sub(r"\x1b\[[\d;]*[mK]", "", output)


def own_words(output: str) -> str:
    """Without the lines of source under diagnostics, and the command, which may say anything."""
    source = r"^.*\n(?=[ \t|~]*\^[ ~^]*$)|^ *\d* \|.*\n?"
    command = r"^(Command was|0\.\sProgram arguments|ERROR: ld.so):.*\n?"
    return re.sub(f"{source}|{command}", "", output, flags=re.MULTILINE)


def death(returncode: int, output: str) -> str:
    """The signal that ended the compiler or a part of it, or `FATAL_ERROR`. Empty if none did."""
    if returncode == 0:
        return ""
    said = own_words(output)
    if _ASSERTION.search(said):
        return "SIGABRT"
    for line in _TELLS_OF_DEATH.findall(said):
        for words, name in _SIGNALS_IN_WORDS.items():
            if re.search(words, line) and not (name == "SIGABRT" and "LLVM ERROR" in said):
                return name
    # Whether a fatal error ends in `exit` or in `abort` depends on flags that do not matter.
    if _FATAL.search(said):
        return FATAL_ERROR
    if (cause := cause_of_death(returncode)).startswith("SIG"):
        return cause
    # Shells and clang's crash handler add 128 to the signal's number.
    with suppress(ValueError):
        name = signal.Signals(returncode - 128).name
        if name in _SIGNALS_IN_WORDS.values() or name == "SIGTRAP":
            return name
    return cause if "Stack dump:" in said else ""


def last_message(output: str) -> str:
    """The assertion or the fatal error, as printed. Empty if there is none."""
    said = own_words(output)
    found = _ASSERTION.search(said) or _FATAL.search(said)
    if found is None:
        return ""
    if "terminate called" in found[0] or "panicked at" in found[0]:
        return " ".join(said[found.start() :].splitlines()[:2])
    if "UNREACHABLE" in found[0]:
        return " ".join([*said[: found.start()].splitlines()[-1:], found[0]])
    return found[0]


def failing_pass(output: str) -> str:
    """The innermost of LLVM's passes that the stack dump names."""
    passes = re.findall(r"""^\d+\.\sRunning pass (['"])(.+?)\1 on """, output, re.MULTILINE)
    return str(passes[-1][1]).partition("<")[0] if passes else ""


def frames_in(output: str) -> tuple[Frame, ...]:
    """The stack dump, from below the code that reports the failure.

    Libraries load at random addresses, so each offset is only that within its page.
    """
    frames = list(_frames(output))
    top = frames[:12]
    # The signal's trampoline and `abort` lie in the C library, under handlers with no name.
    reporting = (
        position + 1
        for position, frame in enumerate(top)
        if _REPORTS_FAILURE.search(frame.symbol)
        or (frame.library.startswith(("libc.", "libpthread")) and not _is_outermost(top, position))
    )
    return tuple(frames[max(reporting, default=0) :])


def _is_outermost(frames: list[Frame], position: int) -> bool:
    return any("__libc_start" in frame.symbol for frame in frames[: position + 2])


def _frames(output: str) -> Iterator[Frame]:
    for line in output.splitlines():
        matches = (pattern.fullmatch(line) for pattern in _FRAMES if "0x" in line[:2000])
        if found := next(filter(None, matches), None):
            name = found["name"] or ""
            name = readable(name.encode()) if name.startswith("_Z") else without_parameters(name)
            library = (found["file"] or "").rpartition("/")[2]
            with suppress(ValueError):
                yield Frame(library, int(found["at"], 16) % _PAGE, name)

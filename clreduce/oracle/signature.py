"""What identifies a failure, and when two failures are the same. No other module decides that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from clreduce.driver.compiler.output import failing_pass, last_message, own_words
from clreduce.driver.observation import Observation
from clreduce.syntax.language import is_builtin
from clreduce.system.frame import Frame

LAUNCH = "clEnqueueNDRangeKernel"
IN_KERNEL = "the kernel"
TOP_FRAMES = 3
"""Deeper frames tell how the compiler got there, which changes as the case shrinks."""
SYSTEM_LIBRARIES = ("libc.", "libc-", "libpthread", "libstdc++", "libgcc", "ld-linux", "linux-vdso")
_FRAME = re.compile(r"(.+)\+(0x[0-9a-f]+)")
_NOISE = re.compile(r"warning|\(\): |corrupt|double free|^\s", re.IGNORECASE)
"""The C library words one case of heap corruption in many ways."""
_SUMMARY = re.compile(r"^Build failed|^\d+ .*generated|command failed|note:")
"""Lines that follow any error of an offline compiler."""
_TELLING_WORDS = 4
"""A message that is shorter, such as "UNREACHABLE executed", could be that of any bug."""
_ONE_FUNCTION = 0x800
"""Bytes. Code that reads freed memory trips at one of several instructions near each other."""


@dataclass(frozen=True)
class Miscompile:
    """What tells one case of wrong output from another, and survives shrinking."""

    output: str | None
    """The buffer or image that is wrong. None is the printed text."""
    needs_optimiser: bool | None
    """Whether `-cl-opt-disable` makes that right. None where that cannot be told."""
    others: tuple[str | None, ...] = ()
    """The input's other wrong outputs, which may be those of other bugs."""


@dataclass(frozen=True)
class Signature:
    """It is fixed from the input, and holds to the end."""

    kind: str
    """That of the predicate which found it."""
    call: str = ""
    detail: str = ""
    """The signal, the error code's name, or the pattern that the log or output matches."""
    frames: tuple[str, ...] = ()
    """The top driver frames, as `library+0xoffset`."""
    message: str = ""
    """The driver's complaint, with numbers and names masked."""
    miscompile: Miscompile | None = None
    symbols: tuple[str, ...] = field(default=(), compare=False)
    """Of the frames, for readers. Empty where a frame has none."""

    def __str__(self) -> str:
        pairs = zip_longest(self.frames, self.symbols[: len(self.frames)])
        return self._text([symbol or frame for frame, symbol in pairs])

    @property
    def title(self) -> str:
        """Without offsets, which mean nothing to a reader."""
        return self._text([*filter(None, self.symbols[: len(self.frames)])][:1])

    def _text(self, places: Sequence[str]) -> str:
        what = " ".join(filter(None, (self.kind, self.detail)))
        where = f" in {self.call}" if self.call else ""
        at = f" at {' < '.join(places)}" if places else ""
        return what + where + at + (f": {self.message}" if self.message else "")

    @property
    def symptom(self) -> "Signature":
        """What fails and how, without the place in the driver."""
        return replace(self, frames=(), miscompile=None, symbols=())

    @property
    def has_driver_frames(self) -> bool:
        return self.frames not in ((), (IN_KERNEL,))

    @property
    def names_place(self) -> bool:
        """Whether it points into the driver, so that another bug would hardly share it."""
        return bool(self.message) or self.has_driver_frames


def masked(message: str) -> str:
    """Without the places, names and numbers that differ from one candidate to the next."""
    message = re.sub(r"\b_Z(\d{1,3})(\w+)", _built_in_name, message)
    # A linker lists the symbols that it lacks in any order.
    message = re.sub(
        r"(?<=\[ )[\w, ]+(?= \])", lambda m: ", ".join(sorted({*m[0].split(", ")})), message
    )
    message = re.sub(r"\S*[:(]\d+[:,)]\S*|\S*/\S*", "", message)
    message = re.sub(r"'[^']*'|\"[^\"]*\"|[%@][\w.]+", "_", message)
    return " ".join(re.sub(r"\b\w*\d\w*", "N", message).split())[:160]


def _built_in_name(mangled: re.Match[str]) -> str:
    """A built-in that a driver lacks for a module is known by its name, whatever its types."""
    name = mangled[2][: int(mangled[1])]
    return name if name.startswith("__spirv_") or is_builtin(name) else "_Z1"


def complaint(text: str, words: str) -> str:
    """The first line that holds one of the words, masked."""
    found = re.search(rf"^.*({words}).*$", text, re.IGNORECASE | re.MULTILINE)
    return masked(found[0]) if found else ""


def driver_frames(frames: Sequence[Frame]) -> tuple[str, ...]:
    """The top frames that tell bugs apart. Those of `abort` and of recursion do not."""
    if any(frame.in_kernel for frame in frames):
        return (IN_KERNEL,)
    own = (f for f in frames if f.library and not f.library.startswith(SYSTEM_LIBRARIES))
    return tuple(dict.fromkeys(f"{f.library}+{f.offset:#x}" for f in own))[:TOP_FRAMES]


def symbols_of(places: Sequence[str], frames: Sequence[Frame]) -> tuple[str, ...]:
    known = {f"{frame.library}+{frame.offset:#x}": frame.symbol for frame in frames}
    return tuple(known.get(place, "") for place in places)


def last_words(messages: str) -> str:
    """What a driver says as it aborts: its assertion, or else its last line, masked."""
    lines = [line for line in messages.splitlines() if line.strip() and not _NOISE.search(line)]
    return complaint(messages, "assert|error|unreachable|what") or masked("".join(lines[-1:]))


def compiler_message(seen: Observation) -> str:
    """What an offline compiler says as it fails, without what differs between candidates."""
    if seen.outcome == "error":
        lines = [line for line in own_words(seen.log).splitlines() if not _NOISE.search(line)]
        telling = [line for line in lines if line.strip() and not _SUMMARY.search(line)]
        errors = [line for line in telling if re.search(r"error|fail|invalid", line, re.I)]
        return _masked_error("".join((errors or telling or lines)[:1]))
    message = last_message(seen.log)
    if asserted := re.search(r"Assertion\b.*|UNREACHABLE executed at .*", message):
        # An assertion is the compiler's own text. The types of `cast<X>` tell its uses apart.
        types = re.findall(r"\[with ([^];]*)", message[: asserted.start()])
        text = " ".join([re.sub(r"\S*/", "", asserted[0]), *(f"[{each}]" for each in types[:1])])
        header = re.search(r"(\w+\.h):\d+", message[: asserted.start()])
        return text[:240] + (f" in {header[1]}" if header else "")
    if "Internal Compiler Error" in message and seen.signal.startswith("SIG"):
        return ""  # It only names the signal.
    return _masked_error(message)


def _masked_error(line: str) -> str:
    line = re.sub(r"^.*?(error in backend|LLVM ERROR|\berror(?!: error)): ", "", line)
    line = re.sub(r"\(?in function:? \S+( [^:]*(?=:))?", "", line)
    # Of an instruction that cannot be selected, the operands change and the opcode stays.
    opcode = re.search(
        r"(: )(?:[^=]*= )?(?:(?:nsw|nuw|exact|nnan|ninf|nsz|contract) )*(G_\w+)", line
    )
    if opcode := opcode or re.search(r"(select: )[^=]*= ([\w:]+)", line):
        return f"{masked(line[: opcode.end(1)])} {opcode[2]}"
    intrinsics = re.findall(r"\bllvm(?:\.[a-z_]+\b)+", line)
    return " ".join([masked(line), *intrinsics[:1]])


def compiler_crash(kind: str, seen: Observation) -> Signature:
    """Where no message tells the place, the pass and the functions on the stack do."""
    own = [f for f in seen.frames if not f.library.startswith(SYSTEM_LIBRARIES)]
    names = {
        f.symbol or f"{f.library} ...{f.offset % 0x1000:03x}": f.symbol
        for f in own[: 4 * TOP_FRAMES]
    }
    places, symbols = tuple(names), tuple(names.values())
    running = failing_pass(seen.log)
    message = compiler_message(seen) or (running and f"in {'-'.join(running.split())}")
    depth = 2 if _is_in_header(message) else TOP_FRAMES
    return Signature(kind, seen.call, seen.signal, places[:depth], message, symbols=symbols[:depth])


def _is_in_header(message: str) -> bool:
    """An assertion such as that of `cast<X>` fails for many bugs, so its callers count too."""
    return bool(re.search(r" in \w+\.h$", message))


def same_symptom(pinned: Signature, seen: Signature) -> bool:
    # Where a stack was pinned with no message, the stack decides.
    message = pinned.message if pinned.frames and not pinned.message else seen.message
    # A stored signature may have `N` where the mangled name of a built-in stood.
    pairs = zip_longest(*(re.split(r"(\w+)", m) for m in (pinned.message, message)), fillvalue="")
    is_alike = all(old == new or (old == "N" and is_builtin(new)) for old, new in pairs)
    return is_alike and pinned.symptom == replace(seen.symptom, message=pinned.message)


def same_bug(pinned: Signature, seen: Signature) -> bool:
    return same_symptom(pinned, seen) and _same_place(pinned.frames, seen.frames)


def same_bug_of_two_inputs(one: Signature, other: Signature) -> bool:
    """An unsteady stack is pinned by fewer frames, so either signature may be the looser one."""
    is_alike = one.names_place == other.names_place and not differ_in_optimiser(one, other)
    return is_alike and (same_bug(one, other) or same_bug(other, one))


def same_words(pinned: Signature, seen: Signature) -> bool:
    """For another version of a compiler, whose line numbers and spelling of types are its own."""

    def gist(signature: Signature) -> tuple[str, str]:
        return signature.detail, re.sub(
            r"\d+|llvm::| \[[^\[]*\](?=( in \S+)?$)", "", signature.message
        )

    return gist(pinned) == gist(seen)


def differ_in_optimiser(one: Signature, other: Signature) -> bool:
    """Whether one miscompile needs the optimiser, and the other does not."""
    answers = {each.miscompile.needs_optimiser for each in (one, other) if each.miscompile}
    return answers == {True, False}


def same_run(one: Observation, other: Observation) -> bool:
    """Whether two runs of one case did the same. Outputs count if the first has them."""
    same_outputs = not one.outputs or one.outputs == other.outputs
    # A hang is sampled at a random moment, so its frames say nothing.
    stacks = (driver_frames(seen.frames) for seen in (one, other))
    same_crash = one.outcome != "crash" or _same_place(*stacks)
    return _gist(one) == _gist(other) and same_outputs and same_crash


def steadiest(signatures: Sequence[Signature]) -> Signature:
    """The signature of most runs, with as many frames as more than half of them share.

    An assertion names its place itself, however the compiler got there.
    """
    if len(signatures[0].message.split()) >= _TELLING_WORDS and not _is_in_header(
        signatures[0].message
    ):
        return signatures[0].symptom
    for frames in range(TOP_FRAMES, -1, -1):
        cut = [replace(signature, frames=signature.frames[:frames]) for signature in signatures]
        best = max(cut, key=lambda pinned: sum(same_bug(pinned, seen) for seen in signatures))
        if 2 * sum(same_bug(best, seen) for seen in signatures) > len(signatures):
            break
    return best


def _same_place(pinned: Sequence[str], seen: Sequence[str]) -> bool:
    """Whether the second stack begins like the first, which may have fewer frames."""
    if not pinned or not seen:
        return not pinned
    # A recursion that overflows the stack hides its callers, so that fewer frames are seen.
    common = min(len(pinned), max(2, len(seen)))
    return seen[1:common] == pinned[1:common] and _near(pinned[0], seen[0])


def _near(one: str, other: str) -> bool:
    a, b = _FRAME.fullmatch(one), _FRAME.fullmatch(other)
    if not (a and b and a[1] == b[1]):
        return one == other
    return abs(int(a[2], 16) - int(b[2], 16)) < _ONE_FUNCTION


def _gist(seen: Observation) -> tuple[object, ...]:
    printed = sorted(seen.printed.splitlines()) if seen.outcome == "ok" else None
    in_kernel = any(frame.in_kernel for frame in seen.frames)
    return seen.outcome, seen.call, seen.step, seen.error, seen.signal, in_kernel, printed

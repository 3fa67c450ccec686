"""Follows a transcript with the model of memory, and makes cases of its last commands."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from clreduce.capture.history import MOST_BYTES
from clreduce.capture.recording import Call, Recording
from clreduce.capture.replay import Programs
from clreduce.capture.schema import Argument, blob_size
from clreduce.capture.transcript import Line, Transcript
from clreduce.case import steps
from clreduce.case.check import check
from clreduce.case.contents import initial_bytes, size_of, total_size
from clreduce.case.edit import apply
from clreduce.case.importers.signature import as_contents
from clreduce.case.memory import Data, Memory, SubBuffer, allocation_of, is_open_to_host
from clreduce.case.model import Case
from clreduce.case.sequence import model
from clreduce.case.sequence.accesses import Access, accesses, memory_names, whole_of
from clreduce.case.sequence.ordering import flaws
from clreduce.case.sequence.rules import violation
from clreduce.errors import InputError

WINDOWS = (8, 128, 2048, 32768)
"""How many of the last calls a case may have."""


@dataclass(frozen=True)
class Sequence:
    case: Case
    race: str = ""
    """Two calls that the application does not order and the case does, as a sentence."""
    seen: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """What the application read, by the host's arrays."""


@dataclass
class Audit:
    """How the bytes that the application got compare with what its transfers must give."""

    compared: int = 0
    wrong: list[Call] = field(default_factory=list)


def audit(transcript: Transcript) -> Audit:
    follower = _Follower(transcript)
    for line in transcript.lines:
        follower.follow(line)
    return follower.audit


def sequences(recording: Recording, last: Call, whole: bool = False) -> Iterator[Sequence]:
    """With more and more of the calls before `last`. InputError says why there is no longer one."""
    transcript = Transcript(recording, last)
    lines = transcript.lines
    if not lines or lines[-1].call is not last or not (lines[-1].steps or lines[-1].problem):
        raise InputError("a case has no step for that call.")
    # After a launch that was not waited for, nobody knows what the memory held.
    unknown = (
        n for n, line in enumerate(lines) if line.call.entry.pending and not line.call.entry.waited
    )
    latest = 0 if whole else next(unknown, len(lines))
    if latest < len(lines) and (transcript.omitted or recording.has_lost_start):
        raise InputError(
            "it takes all commands from the start, and the first were dropped at --disk-limit or "
            f"the rest move more than {MOST_BYTES >> 30} GiB."
        )
    starts = dict.fromkeys(min(max(0, len(lines) - count), latest) for count in WINDOWS)
    for start in starts:
        if len(lines) - start > WINDOWS[-1]:
            raise InputError(f"it takes more than {WINDOWS[-1]:,} calls, which is the limit.")
        yield _sequence(transcript, start)


def _sequence(transcript: Transcript, start: int) -> Sequence:
    follower, programs = _Follower(transcript), Programs(transcript.recording, transcript.context)
    for line in transcript.lines[:start]:
        follower.follow(line)
    follower.first_contents = {}
    taken: list[tuple[Call, steps.Step]] = []
    for line in transcript.lines[start:]:
        call = line.call
        if line.problem and (call is transcript.lines[-1].call or not call.entry.after):
            raise InputError(f"{call}: {line.problem}")
        if call.is_launch and not line.problem:
            known = len(programs.steps)
            programs.program_of(call)
            taken += [(call, step) for step in programs.steps[known:] if not isinstance(step, Call)]
        taken += [(call, step) for step in follower.follow(line)]
    memory = list(follower.memory())
    if total_size(memory) > MOST_BYTES:
        raise InputError(
            f"it takes more than {MOST_BYTES >> 30} GiB of memory, which is the limit."
        )
    # The application did not get as far as to set these.
    unset = map(steps.SetEvent, transcript.open_events)
    case = programs.case([*(step for _, step in taken), *unset], memory)
    if (
        broken := violation(taken[-1][1], transcript.catalogue.objects)
        if taken
        else "It does nothing."
    ):
        raise InputError(broken)
    races = (
        f"The application does not order {taken[flaw.earlier][0]} and {taken[flaw.position][0]}, "
        f"which both use '{flaw.text}'. If one of them writes it, that is a race of the "
        "application's own. The case orders them."
        for flaw in flaws(case)
        if flaw.earlier is not None and flaw.position < len(taken)
    )
    race, case = next(races, ""), apply(case, [])
    check(case)
    return Sequence(case, race, follower.seen)


class _Follower:
    """What each object holds, and which of its bytes are known at all."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._objects = transcript, transcript.catalogue.objects
        self._bytes: dict[str, model.Bytes] = {}
        self._known: dict[str, model.Bytes] = {}
        self._references: Counter[str] = Counter()
        self._parents = {m.parent for m in self._objects.values() if isinstance(m, SubBuffer)}
        self._busy: set[str] = set()
        """What launches may still be writing."""
        self.first_contents: dict[str, bytes] | None = None
        """Once it is a dict, each object goes in as it is when a step first names it."""
        self.audit = Audit()
        self.seen: dict[str, bytes] = {}

    def memory(self) -> Iterator[Memory]:
        contents = self.first_contents or {}
        for memory in self._objects.values():
            if isinstance(memory, SubBuffer):
                yield from [memory] if memory.parent in contents else []
            elif memory.name in contents:
                yield replace(memory, contents=as_contents(contents[memory.name]))

    def follow(self, line: Line) -> list[steps.Step]:
        """Its steps, with those for what the host did to the memory without a call."""
        entry = line.call.entry
        if entry.made and entry.data:
            self._adopt(self._whole_of(entry.made), entry.data)
        taken = [*self._before_launch(line), *line.steps]
        for step in taken:
            self._take(step)
        if line.seen is not None and isinstance(taken[-1], steps.Transfer):
            self._compare_read(line, taken[-1])
        return [*taken, *self._after_launch(line)]

    def _whole_of(self, given: Argument) -> Access | None:
        try:
            memory = self._transcript.memory(given)
        except InputError:
            return None  # The call that needs it has the problem.
        return Access(memory.name, True, 0, size_of(memory))

    def _views(self, access: Access) -> tuple[model.Bytes, model.Bytes]:
        whole = self._objects[whole_of(self._objects[access.memory])[0]]
        if whole.name not in self._bytes and not isinstance(whole, SubBuffer):
            self._bytes[whole.name] = np.frombuffer(initial_bytes(whole), np.uint8).copy()
            self._known[whole.name] = np.full(
                size_of(whole), allocation_of(whole) == "host", np.uint8
            )
        return (
            model.view(access, self._objects, self._bytes),
            model.view(access, self._objects, self._known),
        )

    def _blob(self, access: Access | None, name: str | None) -> model.Bytes | None:
        recording = self._transcript.recording
        if not (access and name and blob_size(name) == access.width and name in recording.blobs):
            return None
        return np.frombuffer(recording.blob(name), np.uint8)

    def _adopt(self, access: Access | None, blob: str | None) -> None:
        if access:
            (values, known), raw = self._views(access), self._blob(access, blob)
            known[...] = raw is not None
            values[...] = values if raw is None else raw

    def _take(self, step: steps.Step) -> None:
        if isinstance(step, steps.Finish | steps.Wait) or getattr(step, "blocking", False):
            self._busy.clear()
        for name in memory_names(step):
            whole = whole_of(self._objects[name])[0]
            if self.first_contents is not None and whole not in self.first_contents:
                self._views(Access(whole, False, 0, 1))
                self.first_contents[whole] = self._bytes[whole].tobytes()
        if isinstance(step, steps.Retain | steps.Release):
            self._count(step)
        if isinstance(step, steps.Transfer) and not violation(step, self._objects):
            *sources, target = (self._views(each)[1] for each in accesses(step, self._objects))
            target[...] = sources[0] if sources else 1
            model.perform(step, self._objects, self._bytes)

    def _count(self, step: steps.Retain | steps.Release) -> None:
        """Forgets what is gone, as an application may use far more memory than fits at once."""
        self._references[step.memory] += 1 if isinstance(step, steps.Retain) else -1
        if self._references[step.memory] < 0 and step.memory not in self._parents:
            self._bytes.pop(step.memory, None)
            self._known.pop(step.memory, None)

    def _compare(self, call: Call, access: Access, raw: model.Bytes) -> None:
        values, known = self._views(access)
        if raw.size == values.size and known.any():
            self.audit.compared += 1
            if (known & (values != raw.reshape(values.shape))).any():
                self.audit.wrong.append(call)

    def _compare_read(self, line: Line, step: steps.Transfer) -> None:
        if violation(step, self._objects):
            return
        source, target = (each := accesses(step, self._objects))[0], each[-1]
        raw = np.frombuffer(line.seen or b"", np.uint8)
        # The host may have changed such memory itself since.
        if not is_open_to_host(self._objects[source.memory]):
            self._compare(line.call, target, raw)
        if allocation_of(self._objects[target.memory]) == "host":
            values, _ = self._views(target)
            values[...] = raw.reshape(values.shape) if raw.size == values.size else values
            whole, _ = self._bytes.pop(target.memory), self._known.pop(target.memory)
            if self.first_contents is not None:
                self.seen[target.memory] = whole.tobytes()

    def _before_launch(self, line: Line) -> Iterator[steps.Step]:
        arguments = {given.memory: given for given in line.call.entry.arguments if given.before}
        for given in arguments.values():
            access = self._whole_of(given)
            if access is None or (raw := self._blob(access, given.before)) is None:
                continue
            values, _ = self._views(access)
            if not is_open_to_host(self._objects[access.memory]):
                self._compare(line.call, access, raw)
                self._adopt(access, given.before)
            elif access.memory not in self._busy or line.call.entry.waited:
                changed = np.flatnonzero(values.ravel() != raw)
                is_in_use = access.memory in (self.first_contents or ())
                if len(changed) and is_in_use:
                    stretch = raw[changed[0] : changed[-1] + 1].tobytes()
                    yield steps.Store(access.memory, Data(stretch), int(changed[0]))
                self._adopt(access, given.before)

    def _after_launch(self, line: Line) -> Iterator[steps.Step]:
        """A launch that cannot be in a case gives way to writes of what it left."""
        entry = line.call.entry
        named = entry.arguments if line.call.is_launch else entry.operands if line.problem else ()
        for given, after in zip(named, entry.after or [""] * len(named), strict=True):
            if access := self._whole_of(given):
                if line.problem and (raw := self._blob(access, after)) is not None:
                    self._take(write := steps.Write(access.memory, Data(raw.tobytes())))
                    yield write
                self._adopt(access, after)
                self._busy.add(access.memory)

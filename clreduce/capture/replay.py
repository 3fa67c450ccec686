"""Makes a case of recorded calls, together with the builds that they need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from clreduce.capture.headers import located_in, sources_of, with_own_folders
from clreduce.capture.memories import Memories
from clreduce.capture.recording import Call, Recording
from clreduce.capture.schema import BUILD, COMPILE, FETCH, LINK, LOAD, Entry
from clreduce.case import units
from clreduce.case.check import check
from clreduce.case.confinement import confined
from clreduce.case.importers.signature import Parameter, parameters_for
from clreduce.case.memory import Memory
from clreduce.case.model import Case, Context, Program
from clreduce.case.steps import (
    Build,
    Compile,
    CreateKernel,
    FetchBinaries,
    Launch,
    Link,
    ReloadBinaries,
    Step,
)
from clreduce.case.storage.schema import numbered_source
from clreduce.errors import InputError
from clreduce.spirv.reading import module_from
from clreduce.syntax.source import Source

_NO_SOURCE = (
    "its program came from a binary or is built in, and has no source to reduce. "
    "If the application caches its kernels, empty that cache and capture again."
)
_UNUSED = Program("main", (Source("kernel.cl", "kernel void unused() {}\n"),))
"""For a case of transfers alone."""


@dataclass(frozen=True)
class Replay:
    case: Case
    outputs: Mapping[str, bytes] = field(repr=False)
    """What the application had in each buffer and image afterwards, if the launches ended."""


def replay_of(recording: Recording, calls: Sequence[Call], as_given: bool = False) -> Replay:
    """The calls must share their context. InputError says why one cannot be replayed."""
    host = Programs(recording, context_of(calls[-1]), as_given)
    for call in calls:
        host.add(call)
    launches = [call for call in calls if call.is_launch]
    memories = Memories(recording, [(call, host.parameters(call)) for call in launches])
    steps: list[Step] = []
    for step in host.steps:
        if isinstance(step, Call):
            steps += memories.writes_before(step)
            steps.append(replace(host.launch(step), arguments=memories.arguments_of(step)))
        else:
            steps.append(step)
    case = host.case(steps, memories.objects)
    check(case)
    return Replay(case, memories.outputs)


@lru_cache(maxsize=64)
def _confined(program: Program, step: Build | Compile, folder: Path, path: str) -> Program:
    """A recording has all of its headers, so a source that names another file is a stranger's."""
    files = confined(Case((program,), (step,)), folder).programs[0].files
    return replace(program, files=located_in(files, path))


def context_of(call: Call) -> Context:
    if not call.has_source:
        raise InputError(_NO_SOURCE)
    while call.name != LINK and call.needs and call.needs[0]:
        call = call.needs[0]
    return context_in(call.entry)


def context_in(entry: Entry) -> Context:
    # Sub-devices of one device all count as that device.
    devices = tuple(dict.fromkeys(entry.context))
    return Context(entry.platform, entry.version, devices)


@dataclass
class Programs:
    """The programs of recorded calls, and the steps that make them."""

    recording: Recording
    context: Context
    as_given: bool = False
    """Whether builds keep their `-I` as the application spelt them."""
    programs: list[Program] = field(default_factory=list)
    steps: list[Step | Call] = field(default_factory=list)
    """A launch stays a call until the memory of all launches is known."""
    _names: dict[Call, str] = field(default_factory=dict)
    _signatures: dict[tuple[str, str], list[Parameter]] = field(default_factory=dict)

    def add(self, call: Call) -> str:
        """Adds the call after all that it needs, and gives the name of its program."""
        if call not in self._names:
            needed = tuple(self.add(need) for need in call.needs if need)
            is_new = call.name == LINK or not needed
            name = f"program{call.number}" if is_new else needed[0]
            self.steps += self._steps(call, name, needed)
            self._names[call] = name
        return self._names[call]

    def case(self, steps: Sequence[Step], memory: Sequence[Memory]) -> Case:
        programs, application = tuple(self.programs or [_UNUSED]), self.recording.ending.application
        return Case(programs, tuple(steps), tuple(memory), self.context, application=application)

    def program_of(self, call: Call) -> str:
        """That of a call about a kernel, which is not added itself."""
        if not (call.has_source and call.needs[0]):
            raise InputError(_NO_SOURCE)
        return self.add(call.needs[0])

    def parameters(self, call: Call) -> list[Parameter]:
        key = self.program_of(call), call.kernel
        if key not in self._signatures:
            count = (
                len(call.entry.arguments) if call.is_launch else min(call.entry.parameters, 4096)
            )
            self._signatures[key] = parameters_for(self._builds(), *key, count)
        return self._signatures[key]

    def launch(self, call: Call) -> Launch:
        entry = call.entry
        return Launch(
            self.program_of(call),
            call.kernel,
            entry.global_size,
            entry.local_size,
            offset=entry.offset if any(entry.offset) else (),
            device=self._positions(call)[0],
        )

    def _steps(self, call: Call, name: str, needed: tuple[str, ...]) -> Sequence[Step | Call]:
        if call.is_launch:
            return [call]
        if call.name == LINK:
            return [Link(name, needed, call.entry.options, self._built_for(call))]
        if call.name in (BUILD, COMPILE):
            # Reloading the binaries includes building from them.
            return [] if needed else [self._build(call, name)]
        if call.name in (FETCH, LOAD):
            return [FetchBinaries(name) if call.name == FETCH else ReloadBinaries(name)]
        return [CreateKernel(name, kernel) for kernel in self._created_by(call, name)]

    def _build(self, call: Call, name: str) -> Build | Compile:
        entry, kind = call.entry, Build if call.name == BUILD else Compile
        if not entry.source:
            module = module_from(self.recording.blob(entry.module), "its module")
            constants = {number: bytes.fromhex(value) for number, value in entry.constants}
            self.programs.append(Program(name, (), module, tuple(constants.items())))
            return kind(name, entry.options, self._built_for(call))
        files, options = sources_of(self.recording.folder, entry)
        step = kind(name, options, self._built_for(call))
        path = numbered_source(len(self.programs) + 1)
        self.programs.append(_confined(Program(name, files), step, self.recording.folder, path))
        if self.as_given:
            options, folder = with_own_folders(entry.options)
            return replace(step, options=options, headers_in=folder)
        return step

    def _created_by(self, call: Call, program: str) -> list[str]:
        if call.kernel:
            return [call.kernel]
        case = self._builds()
        if module := case.program(units.sources_of(case, program)[0]).module:
            return [entry.name for entry in module.parts.entry_points]
        parsed = (units.unit_of(case, part) for part in units.sources_of(case, program))
        return [kernel.name for unit in parsed for kernel in unit.kernels]

    def _builds(self) -> Case:
        builds = (step for step in self.steps if isinstance(step, Build | Compile | Link))
        return Case(tuple(self.programs), tuple(builds))

    def _positions(self, call: Call) -> tuple[int, ...]:
        devices = dict.fromkeys(call.entry.devices)
        if not devices.keys() <= set(self.context.devices):
            raise InputError("it names a device that is not in its program's context.")
        return tuple(map(self.context.devices.index, devices))

    def _built_for(self, call: Call) -> tuple[int, ...]:
        positions = self._positions(call)
        return () if len(positions) == len(self.context.devices) else positions

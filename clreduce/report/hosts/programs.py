"""Makes repro.c and repro.py, the programs that show a failure without clreduce."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clreduce.case.contents import flat_type, size_of, storage_type
from clreduce.case.layout import SCALARS, dtype_of
from clreduce.case.memory import (
    Data,
    Image,
    Memory,
    SubBuffer,
    allocation_of,
    is_pointer,
    is_shared,
)
from clreduce.case.model import HEADERS_HERE, Case, Expectation, Program
from clreduce.case.moves import in_order
from clreduce.case.sequence import accesses
from clreduce.case.sequence.pixels import color_type
from clreduce.case.steps import (
    GROUP_QUERIES,
    KERNEL_QUERIES,
    Argument,
    Build,
    Compile,
    Fill,
    FillImage,
    Launch,
    Link,
    MemoryArgument,
    ProgramStep,
    Sampler,
    Step,
    Value,
)
from clreduce.case.storage import schema
from clreduce.driver.environment import CACHES_OFF
from clreduce.driver.opencl import calls
from clreduce.oracle.failure import Failure
from clreduce.oracle.predicates import KINDS
from clreduce.report.hosts.arrays import Array, array_of, initial_array
from clreduce.report.hosts.patterns import posix_pattern
from clreduce.report.rendering import render

HOSTS = ("repro.c", "repro.py")


def host_files(case: Case, failure: Failure) -> dict[str, Data]:
    """The two programs and all that they read, by their paths in the folder."""
    host = _Host(case, failure)
    values = {
        "host": host,
        "case": case,
        "failure": failure,
        "predicate": KINDS[failure.signature.kind],
    }
    texts = {name: render(name, **values) for name in HOSTS}
    for program in case.programs:
        headers = (header.text for header in program.files[1:])
        texts |= zip(schema.header_paths(case, program), headers, strict=True)
    files = {name: Data(text.encode(errors="surrogateescape")) for name, text in texts.items()}
    files |= schema.module_files(case)
    return files | {array.path: array.data for array in host.arrays if array.data}


@dataclass(frozen=True)
class _Comparison:
    expectation: Expectation
    expected: Array
    first: int
    """The index of the first value, in an array of the expectation's type."""

    @property
    def tolerance(self) -> str:
        """The ULPs and the absolute error, as arguments that C and Python both read."""
        absolute = min(float(self.expectation.absolute), sys.float_info.max)
        return f"{self.expectation.ulps}, {absolute!r}"


def _role(memory: Memory) -> str:
    return "image" if isinstance(memory, Image) else "pointer" if is_pointer(memory) else "buffer"


class _Host:
    """What both templates need to know: variables' names, arrays, and which helpers to include."""

    numpy_names = SCALARS
    caches_off = CACHES_OFF
    kernel_queries = KERNEL_QUERIES
    group_queries = GROUP_QUERIES
    size_of = staticmethod(size_of)
    allocation_of = staticmethod(allocation_of)
    is_pointer = staticmethod(is_pointer)
    is_shared = staticmethod(is_shared)
    allocation = staticmethod(calls.allocation)
    read_back = staticmethod(calls.read_back)

    def __init__(self, case: Case, failure: Failure) -> None:
        self._case = case
        self._taken: set[str] = set()
        signature, predicate = failure.signature, KINDS[failure.signature.kind]
        self.symptom = predicate.symptom(failure)
        self.devices = case.context.devices if case.context else (0,)
        self.pattern = posix_pattern(signature.detail) if predicate.searches else None
        self.arrays: list[Array] = []

        builds = [step for step in case.steps if isinstance(step, Build | Compile | Link)]
        built = list(dict.fromkeys(step.program for step in builds))
        self.sources = {p.name: p for p in case.programs if p.name in built}
        self.source_names = self._names(list(self.sources), "source")
        self.programs = self._names(built, "program")
        self.memory = {
            memory.name: self._name(memory.name, _role(memory)) for memory in case.memory
        }
        self.initial = {
            memory.name: self._kept(initial_array(self._name(memory.name, "data"), memory))
            for memory in case.memory
            if not isinstance(memory, SubBuffer)
        }
        self.written = {
            position: self._written(step, data)
            for position, step in enumerate(case.steps)
            if (data := accesses.array_of(step))
        }
        self.plan = calls.Plan(case)
        self._variables: dict[calls.Variable, str] = {}
        self.values = {
            value: self._kept(
                array_of("", Data(value.raw), flat_type(value.type), may_repeat=False)
            )
            for launch in case.launches
            for value in launch.arguments
            if isinstance(value, Value)
        }
        arguments = (argument for launch in case.launches for argument in launch.arguments)
        samplers = list(dict.fromkeys(each for each in arguments if isinstance(each, Sampler)))
        self.samplers = {each: f"sampler{n or ''}" for n, each in enumerate(samplers)}

        compares = predicate.compares_values
        self.counts_faults = compares or predicate.searches == "log"
        self.expected_text = case.expected_text if compares else None
        self.prints_floats = bool(re.search(r"\d\.\d", self.expected_text or ""))
        self.comparisons = [self._comparison(each) for each in case.expectations if compares]
        compared = {each.expectation.memory for each in self.comparisons}
        reads_all = signature.call.startswith("clEnqueueRead")
        self.results = {
            memory: self._name(memory.name, "result")
            for memory in self.plan.kept
            if memory.name in compared or (reads_all and not isinstance(memory, SubBuffer))
        }

    def has(self, *kinds: str) -> bool:
        """Whether a step, an argument or a memory object is of one of these classes."""
        arguments = (argument for launch in self._case.launches for argument in launch.arguments)
        parts = (*self._case.steps, *self._case.memory, *arguments)
        return any(type(part).__name__ in kinds for part in parts)

    def uses(self, source: str) -> bool:
        return any(array.source == source for array in self.arrays)

    def allocates(self, family: str) -> bool:
        return any(allocation_of(memory).startswith(family) for memory in self._case.memory)

    def passes_pointer(self, argument: Argument) -> bool:
        name = argument.name if isinstance(argument, MemoryArgument) else None
        return name is not None and is_shared(self._case.memory_object(name))

    @staticmethod
    def is_plain(launch: Launch) -> bool:
        return launch == in_order(launch)

    @property
    def calls_loader(self) -> bool:
        """Whether repro.py makes calls that PyOpenCL lacks, or would not pass on exactly."""
        others = (step for step in self._case.steps if not isinstance(step, ProgramStep))
        is_plain = all(isinstance(step, Launch) and self.is_plain(step) for step in others)
        return not is_plain or any(map(is_pointer, self._case.memory))

    def variable(self, variable: calls.Variable) -> str:
        match variable.kind:
            case "device":
                return f"devices[{variable.number}]"
            case "queue" if not variable.name:
                return self.queue(variable.number)
            case "memory":
                return self.memory[variable.name]
            case "queue" | "event" | "mapped":
                if variable not in self._variables:
                    word = variable.name
                    is_usual = (
                        re.fullmatch(rf"{variable.kind}\d+", word) and word not in self._taken
                    )
                    self._variables[variable] = (
                        word if is_usual else self._name(word, variable.kind)
                    )
                    self._taken.add(self._variables[variable])
                return self._variables[variable]
        return variable.kind

    @property
    def compared_types(self) -> list[str]:
        return sorted({each.expectation.type for each in self.comparisons})

    @property
    def tolerant_types(self) -> set[str]:
        wanted = (each.expectation for each in self.comparisons)
        return {each.type for each in wanted if each.ulps or each.absolute}

    @property
    def changes_folder(self) -> bool:
        return any(map(self.header_folder, self._case.steps))

    @property
    def needs_opencl_2(self) -> bool:
        """Whether a call or an image's format has no name in the headers of OpenCL 1.2."""
        images = (memory for memory in self._case.memory if isinstance(memory, Image))
        formats = (f"{image.order} {image.channel}" for image in images)
        is_newer = self.allocates("svm") or bool(self._case.modules)
        return is_newer or any(re.search("^s|ABGR|DEPTH|_2$", f) for f in formats)

    def queue(self, position: int = 0) -> str:
        return "queue" if len(self.devices) == 1 else f"queues[{position}]"

    @property
    def spells_infinity_or_nan(self) -> bool:
        return not all(np.isfinite(number) for array in self.arrays for number in array.numbers)

    def options(self, step: Step) -> str:
        is_here = isinstance(step, Build | Compile) and not step.headers_in
        has_headers = is_here and self.sources[getattr(step, "program", "")].files[1:]
        return getattr(step, "options", "") + (HEADERS_HERE if has_headers else "")

    def module_path(self, program: Program) -> str:
        return schema.source_path(self._case, program)

    def header_folder(self, step: Step) -> str:
        """The folder to build in, if it is not the current one."""
        if not isinstance(step, Build | Compile):
            return ""
        return schema.header_folder(self._case, self.sources[step.program]).removeprefix(".")

    def devices_built_for(self, position: int) -> Sequence[int]:
        """The devices of the latest build of the program that this step names."""
        steps = self._case.steps[: position + 1]
        program = getattr(steps[-1], "program", None)
        builds = [
            s for s in steps if isinstance(s, Build | Compile | Link) and s.program == program
        ]
        return builds[-1].devices or range(len(self.devices))

    @staticmethod
    def region(image: Image) -> tuple[int, ...]:
        return (*image.shape, 1, 1)[:3]

    @staticmethod
    def image_type(image: Image) -> str:
        return image.kind.removesuffix("_t").removesuffix("_depth").upper()

    @staticmethod
    def extents(image: Image) -> dict[str, int]:
        """The fields of a `cl_image_desc`, without their `image_`."""
        names = ["width", "height", "depth"][: len(image.shape)]
        if "array" in image.kind:
            names[-1] = "array_size"
        return dict(zip(names, image.shape, strict=True))

    def _name(self, word: str, role: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_")[:40]
        # Names must not start with a digit, nor be the API's, as `cl_program` is.
        stem = stem if re.match(r"(?!cl(_|$)|CL)[A-Za-z]", stem) else f"my_{stem}"
        name, number = f"{stem}_{role}", 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{role}{number}"
        self._taken.add(name)
        return name

    def _names(self, words: list[str], role: str) -> dict[str, str]:
        return {word: role if len(words) == 1 else self._name(word, role) for word in words}

    def _kept(self, array: Array) -> Array:
        self.arrays.append(array)
        return array

    def _written(self, step: Step, data: Data) -> Array:
        memory = self._case.memory_object(accesses.memory_names(step)[0])
        type = "uchar" if isinstance(memory, SubBuffer) else storage_type(memory)
        if isinstance(step, FillImage) and isinstance(memory, Image):
            type = color_type(memory)
        role = "pattern" if isinstance(step, Fill | FillImage) else "update"
        return self._kept(array_of(self._name(memory.name, role), data, type))

    def _comparison(self, expectation: Expectation) -> _Comparison:
        name, type = self._name(expectation.memory, "expected"), expectation.type
        expected = array_of(name, expectation.values, type)
        if expected.bits_of in ("float", "double"):
            # NaNs are alike, so their bits need not be kept.
            values = np.frombuffer(expectation.values.raw, dtype_of(type)).copy()
            values[np.isnan(values)] = np.nan
            expected = array_of(name, Data(values.tobytes()), type)
        return _Comparison(
            expectation, self._kept(expected), expectation.offset // dtype_of(type).itemsize
        )

"""A case: the whole experiment, as one immutable value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from types import UnionType
from typing import TypeVar, cast

from clreduce.case.choices import Choices
from clreduce.case.memory import Data, Memory
from clreduce.case.steps import Launch, Step
from clreduce.spirv.module import Module
from clreduce.spirv.reading import BINARY, LISTING
from clreduce.spirv.tools import listing
from clreduce.syntax.source import Source
from clreduce.text import encoded

S = TypeVar("S", bound=Step)


HEADERS_HERE = " -I ."
"""Ends the options of a program with headers, which lie in the current folder as it is built."""


@dataclass(frozen=True)
class Context:
    """The devices that share the context."""

    platform: str
    """The platform's full name."""
    version: str = ""
    """The platform's version, as two platforms can have the same name."""
    devices: tuple[int, ...] = (0,)
    """Indexes in the platform's list of all devices."""


@dataclass(frozen=True)
class Program:
    name: str
    files: tuple[Source, ...]
    """The text given to the driver, then its headers, which all lie in one folder."""
    module: Module | None = None
    """SPIR-V, which the driver gets in place of source. There are no `files` then."""
    constants: tuple[tuple[int, bytes], ...] = ()
    """The module's specialisation constants that the host sets: each one's number and value."""
    translated: tuple[tuple[str, str], ...] | None = field(default=None, compare=False, repr=False)
    """Set where the source stands for a module: what a run of it does not check, and why."""

    @property
    def file_name(self) -> str:
        return self.module.name if self.module else self.files[0].name

    def text(self) -> str:
        """The main file, or the module's listing."""
        return listing(self.module) if self.module else self.files[0].text

    def contents(self) -> dict[str, bytes]:
        """The files that a script or a compiler gets. The first is the one to build."""
        if self.module is None:
            return {file.name: encoded(file.text) for file in self.files}
        name = PurePath(self.module.name)
        if name.suffix.lower() != LISTING:
            return {name.name: self.module.raw}
        return {name.stem + BINARY: self.module.raw, name.name: encoded(listing(self.module))}


@dataclass(frozen=True)
class Expectation:
    """Right values for a stretch of a buffer or image, after the last step."""

    memory: str
    type: str
    """The scalar type of the values."""
    values: Data
    offset: int = 0
    """In bytes."""
    ulps: int = 0
    absolute: float = 0.0
    """A value is right within `ulps` or within `absolute`. NaNs are alike, and so are zeros."""


@dataclass(frozen=True)
class Case:
    programs: tuple[Program, ...]
    steps: tuple[Step, ...]
    memory: tuple[Memory, ...] = ()
    context: Context | None = None
    """None until a device is chosen."""
    expectations: tuple[Expectation, ...] = ()
    expected_text: str | None = None
    """What the kernels should print, in any order of lines."""
    predicates: tuple[str, ...] = ()
    """How the case is known to fail. Built-in predicates only: opening a case runs no code."""
    compiler: tuple[str, ...] = ()
    """The command of an offline compiler that is under test, in place of a device."""
    application: str = field(default="", compare=False)
    """The name and version of the program that it was captured from."""
    driver_macros: tuple[tuple[str, str], ...] | None = field(default=None, compare=False)
    """What the driver defines, once it has been asked. It is not stored."""
    choices: Choices = field(default=Choices(), compare=False, repr=False)
    """How the reference is to run it where the specification leaves a choice. Not stored."""

    @property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(step for step in self.steps if isinstance(step, Launch))

    @property
    def modules(self) -> tuple[Module, ...]:
        return tuple(program.module for program in self.programs if program.module)

    @property
    def is_all_spirv(self) -> bool:
        return all(program.module for program in self.programs)

    def with_each(self, kind: type[S] | UnionType, change: Callable[[S], Step]) -> "Case":
        """The case in which each step of this kind is changed."""
        steps = (change(cast(S, s)) if isinstance(s, kind) else s for s in self.steps)
        return replace(self, steps=tuple(steps))

    def program(self, name: str) -> Program:
        return next(program for program in self.programs if program.name == name)

    def memory_object(self, name: str) -> Memory:
        return next(memory for memory in self.memory if memory.name == name)

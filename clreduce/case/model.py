"""A case: the whole experiment, as one immutable value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import UnionType
from typing import TypeVar, cast

from clreduce.case.choices import Choices
from clreduce.case.memory import Data, Memory
from clreduce.case.steps import Launch, Step
from clreduce.syntax.source import Source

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
    driver_macros: tuple[tuple[str, str], ...] | None = field(default=None, compare=False)
    """What the driver defines, once it has been asked. It is not stored."""
    choices: Choices = field(default=Choices(), compare=False, repr=False)
    """How the reference is to run it where the specification leaves a choice. Not stored."""

    @property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(step for step in self.steps if isinstance(step, Launch))

    def with_each(self, kind: type[S] | UnionType, change: Callable[[S], Step]) -> "Case":
        """The case in which each step of this kind is changed."""
        steps = (change(cast(S, s)) if isinstance(s, kind) else s for s in self.steps)
        return replace(self, steps=tuple(steps))

    def program(self, name: str) -> Program:
        return next(program for program in self.programs if program.name == name)

    def memory_object(self, name: str) -> Memory:
        return next(memory for memory in self.memory if memory.name == name)

"""Splits a case into cases of one launch each.

Oclgrind's check for uninitialised values reads past the end of an image's shadow. After a first
launch it finds leftovers there, and takes what image functions return for uninitialised.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from clreduce.case.memory import Data, Image, SubBuffer
from clreduce.case.model import Case
from clreduce.case.steps import Build, Compile, Launch, Link


def may_mislead(case: Case) -> bool:
    return len(case.launches) > 1 and any(isinstance(memory, Image) for memory in case.memory)


def single_launches(
    case: Case, outputs_of: Callable[[Case], Mapping[str, bytes]]
) -> Iterator[Case]:
    """Each launch by itself, on the memory that the steps before it leave."""
    for position, launch in enumerate(case.steps):
        if isinstance(launch, Launch):
            before = case.steps[:position]
            left = outputs_of(replace(case, steps=before))
            memory = tuple(
                replace(m, contents=Data(left[m.name]))
                if m.name in left and not isinstance(m, SubBuffer)
                else m
                for m in case.memory
            )
            builds = (step for step in before if isinstance(step, Build | Compile | Link))
            yield replace(case, steps=(*builds, launch), memory=memory)

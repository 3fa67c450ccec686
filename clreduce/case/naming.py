"""The names of a case's memory objects, programs and files, which the driver never sees."""

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import count
from typing import Any, TypeVar, cast

from clreduce.case.model import Case
from clreduce.case.steps import Launch, Link, MemoryArgument, OnQueue, Step
from clreduce.case.storage.schema import DEFAULT_PROGRAM
from clreduce.case.units import kernel_of
from clreduce.syntax.source import Mark, Source

T = TypeVar("T")


def _plain_memory_names(case: Case) -> dict[str, str]:
    """A report that speaks of the buffer `a` means the parameter `a`. Others are numbered."""
    names: dict[str, str] = {}
    for launch in case.launches:
        found = kernel_of(case, launch)
        parameters = found[1].parameters if found else ()
        for parameter, argument in zip(parameters, launch.arguments, strict=False):
            symbols = (each.symbol for each in parameter.declarators)
            name = next((symbol.name for symbol in symbols if symbol), "")
            is_free = name.isascii() and name.isidentifier() and name not in names.values()
            if isinstance(argument, MemoryArgument) and argument.name and is_free:
                names.setdefault(argument.name, name)
    spare = (name for n in count(1) if (name := f"memory{n}") not in names.values())
    return {memory.name: names.get(memory.name) or next(spare) for memory in case.memory}


def _with_memory_names(case: Case, names: Mapping[str, str]) -> Case:
    def renamed(launch: Launch) -> Launch:
        return replace(launch, arguments=_renamed(launch.arguments, names, "name"))

    return replace(
        case,
        steps=_renamed(case.with_each(Launch, renamed).steps, names, "memory", "source", "target"),
        memory=_renamed(case.memory, names, "name", "parent"),
        expectations=_renamed(case.expectations, names, "memory"),
    )


def _with_numbered_queues(case: Case) -> Case:
    """Queues and events are numbered in the order of their first use."""
    queues, events = {"": ""}, {"": ""}

    def event(name: str) -> str:
        return events.setdefault(name, f"event{len(events)}")

    def renamed(step: Any) -> Step:
        if isinstance(step, OnQueue):
            name = queues.setdefault(step.queue.name, f"queue{len(queues) + 1}")
            step = replace(step, queue=replace(step.queue, name=name))
        step = replace(step, wait=tuple(map(event, step.wait))) if hasattr(step, "wait") else step
        return cast(
            Step, replace(step, event=event(step.event)) if hasattr(step, "event") else step
        )

    return replace(case, steps=tuple(map(renamed, case.steps)))


def with_plain_names(case: Case) -> Case:
    case = _with_numbered_queues(_with_memory_names(case, _plain_memory_names(case)))
    linked = (step.program for step in case.steps if isinstance(step, Link))
    names = {name: f"linked{n if n > 1 else ''}" for n, name in enumerate(linked, 1)}
    for number, program in enumerate(case.programs, 1):
        names[program.name] = f"program{number}" if case.programs[1:] else DEFAULT_PROGRAM
    case = case.with_each(Link, lambda s: replace(s, inputs=tuple(names[n] for n in s.inputs)))
    programs, steps = _renamed(case.programs, names, "name"), _renamed(case.steps, names, "program")
    return replace(case, programs=programs, steps=steps)


def _renamed(parts: tuple[T, ...], names: Mapping[str, str], *attributes: str) -> tuple[T, ...]:
    def renamed(part: Any) -> Any:
        old = {f.name: getattr(part, f.name) for f in fields(part) if f.name in attributes}
        return replace(part, **{key: names.get(name, name) for key, name in old.items()})

    return tuple(map(renamed, parts))


def named_like(searched: Case, case: Case) -> Case:
    """A stored case under the names by which the search knew it.

    A result's memory objects get plain names. A kernel.cl that the user has edited has lost the
    input's name, which scripts rely on.
    """
    plain = _plain_memory_names(searched)
    if [memory.name for memory in case.memory] == list(plain.values()):
        case = _with_memory_names(case, {new: old for old, new in plain.items()})
    program, name = case.programs[0], searched.programs[0].file_name
    if program.module:
        renamed = replace(program, module=replace(program.module, name=name))
        return replace(case, programs=(renamed, *case.programs[1:]))
    main, *headers = program.files
    if main.name == name or len(case.programs) != len(searched.programs):
        return case
    files = (Source(name, main.text, (Mark(0, main.name, 1),)), *headers)
    return replace(case, programs=(replace(program, files=files), *case.programs[1:]))

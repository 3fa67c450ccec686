"""Edits: small changes to a case, which can be applied together in any number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from clreduce.case.memory import SubBuffer
from clreduce.case.model import Case
from clreduce.case.sequence.accesses import memory_names
from clreduce.case.sequence.ordering import mended
from clreduce.case.steps import Launch, Link, ProgramStep
from clreduce.spirv.patching.apply import patched
from clreduce.spirv.patching.patch import Patch, Place
from clreduce.syntax.source import Splice, spliced

Path = tuple[str | int, ...]
"""Field names and indexes that lead into a case: `("steps", 1, "arguments", 0)`."""


class Remove:
    """As a change's value: take the item out of its tuple."""


class Change(NamedTuple):
    """Sets a part of the case other than source text."""

    path: Path
    value: object


class Cut(NamedTuple):
    """Changes source text."""

    program: str
    file: str
    splice: Splice


class Rewrite(NamedTuple):
    """Changes a module."""

    program: str
    patch: Patch


Part = Cut | Change | Rewrite


@dataclass(frozen=True)
class Edit:
    """Two edits with the same subject are alternatives: at most one of them is applied."""

    parts: tuple[Part, ...]
    subject: Part

    @staticmethod
    def of(*parts: Part) -> "Edit":
        return Edit(parts, parts[0])


def apply(case: Case, edits: Sequence[Edit]) -> Case:
    splices: dict[tuple[str, str], list[Splice]] = defaultdict(list)
    patches: dict[str, list[Patch]] = defaultdict(list)
    changes = []
    for part in (part for edit in edits for part in edit.parts):
        if isinstance(part, Cut):
            splices[part.program, part.file].append(part.splice)
        elif isinstance(part, Rewrite):
            patches[part.program].append(part.patch)
        else:
            changes.append(part)
    for p, program in enumerate(case.programs):
        if program.module and program.name in patches:
            module = program.module.with_parts(patched(program.module.parts, patches[program.name]))
            changes.append(Change(("programs", p, "module"), module))
            # A host may not set a constant that the module lacks.
            numbers = (number for number, _ in program.constants)
            lost = (n for n, k in enumerate(numbers) if k not in module.parts.specialisations)
            changes += (Change(("programs", p, "constants", n), Remove) for n in lost)
        for f, file in enumerate(program.files):
            if wanted := splices.get((program.name, file.name)):
                changes.append(Change(("programs", p, "files", f), spliced(file, wanted)))
    return _without_orphans(mended(_changed(case, changes)))


def without_outcome(case: Case) -> Case:
    """The case without what it says about its own outcome, which edits would make untrue."""
    return replace(case, expectations=(), expected_text=None, predicates=())


def _changed(value: Any, changes: list[Change]) -> Any:
    below: dict[Any, list[Change]] = defaultdict(list)
    for path, new in changes:
        if not path:
            return new
        below[path[0]].append(Change(path[1:], new))
    if isinstance(value, tuple):
        items = (_changed(v, below[i]) if i in below else v for i, v in enumerate(value))
        return tuple(item for item in items if item is not Remove)
    return replace(value, **{name: _changed(getattr(value, name), c) for name, c in below.items()})


def _without_orphans(case: Case) -> Case:
    """Drops the programs and the memory that no step uses."""
    programs, memory = set[str](), set[str]()
    for step in case.steps:
        memory.update(memory_names(step))
        if isinstance(step, ProgramStep | Launch):
            programs.update(step.inputs if isinstance(step, Link) else [step.program])
    # A case of transfers alone still has a program, which nothing builds.
    programs = programs or {program.name for program in case.programs[:1]}
    memory |= {m.parent for m in case.memory if isinstance(m, SubBuffer) and m.name in memory}
    return replace(
        case,
        programs=tuple(program for program in case.programs if program.name in programs),
        memory=tuple(item for item in case.memory if item.name in memory),
    )


def compatible(chosen: Sequence[Edit], offers: Iterable[Edit]) -> Iterator[Edit]:
    """Each offer whose subject is left alone by `chosen` and by the offers yielded before it."""
    taken = _Taken()
    for edit in chosen:
        taken.add(edit)
    for offer in offers:
        if not taken.hides(offer.subject):
            taken.add(offer)
            yield offer


class _Taken:
    """What a set of edits has changed."""

    def __init__(self) -> None:
        self._subjects: set[tuple[object, ...]] = set()
        self._text: dict[tuple[str, str], bytearray] = defaultdict(bytearray)
        self._paths: set[Path] = set()
        self._claims: dict[str, set[Place]] = defaultdict(set)

    def add(self, edit: Edit) -> None:
        if isinstance(edit.subject, Cut):
            self._subjects.add(_place(edit.subject))
        for part in edit.parts:
            if isinstance(part, Change):
                self._paths.add(part.path)
                continue
            if isinstance(part, Rewrite):
                self._claims[part.program].update(part.patch.claims)
                continue
            start, end = part.splice[:2]
            mask = self._text[part.program, part.file]
            mask.extend(bytes(max(0, end - len(mask))))
            mask[start:end] = b"\1" * (end - start)

    def hides(self, subject: Part) -> bool:
        if isinstance(subject, Rewrite):
            return not self._claims[subject.program].isdisjoint(subject.patch.claims)
        if isinstance(subject, Change):
            return any(subject.path[: n + 1] in self._paths for n in range(len(subject.path)))
        start, end = subject.splice[:2]
        ends = self._text[subject.program, subject.file]
        gone = end <= len(ends) and start < end and ends[start] and ends[end - 1]
        return _place(subject) in self._subjects or bool(gone)


def _place(cut: Cut) -> tuple[object, ...]:
    return cut.program, cut.file, cut.splice.start, cut.splice.end

"""Edits of a program's text, and the case with some of them applied."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from clreduce.case.model import Case
from clreduce.case.units import options_of
from clreduce.syntax.source import Place, Source

_FRESH = re.compile("\0(\\w+)\0")


@dataclass(frozen=True)
class TextEdit:
    source: Source
    start: int
    end: int
    text: str
    order: tuple[int, int] = (1, 0)
    """Among edits that start at one offset, so that what they put around code nests."""

    def clashes(self, other: "TextEdit") -> bool:
        return self.start < other.end and other.start < self.end and self.source == other.source


@dataclass(frozen=True)
class Site:
    """One application of a rewrite. In a macro's definition it changes each use of the macro."""

    edits: tuple[TextEdit, ...]
    origins: tuple[Place, ...]
    shape: str


def compatible(sites: Iterable[Site]) -> list[Site]:
    """Each site that changes no text which an earlier one changes."""
    chosen: list[Site] = []
    for site in sites:
        taken = (edit for other in chosen for edit in other.edits)
        if not any(old.clashes(new) for old in taken for new in site.edits):
            chosen.append(site)
    return chosen


def new_texts(case: Case, sites: Sequence[Site]) -> dict[Source, str]:
    texts = [file.text for program in case.programs for file in program.files]
    texts += [options_of(case, program.name) for program in case.programs]
    taken = set(re.findall(r"\w+", "\n".join(texts)))
    by_source = defaultdict(list)
    for site in sites:
        for edit in _named(site, taken):
            by_source[edit.source].append(edit)
    return {source: _edited(source.text, edits) for source, edits in by_source.items()}


def _named(site: Site, taken: set[str]) -> Iterator[TextEdit]:
    names = {}
    for wanted in dict.fromkeys(name for e in site.edits for name in _FRESH.findall(e.text)):
        numbered = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        names[wanted] = next(name for name in numbered if name not in taken)
        taken.add(names[wanted])
    return (replace(e, text=_FRESH.sub(lambda m: names[m[1]], e.text)) for e in site.edits)


def _edited(text: str, edits: list[TextEdit]) -> str:
    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end > edit.start, edit.order)):
        parts += [text[position : edit.start], edit.text]
        position = max(position, edit.end)
    return "".join([*parts, text[position:]])


def with_texts(case: Case, texts: Mapping[Source, str]) -> Case:
    """A header that several programs include changes in each."""
    programs = (
        replace(p, files=tuple(Source(f.name, texts[f]) if f in texts else f for f in p.files))
        for p in case.programs
    )
    return replace(case, programs=tuple(programs))

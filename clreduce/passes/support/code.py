"""What a pass over source code is given: one parsed program, and what is known about it."""

import re
from collections.abc import Iterator
from functools import cached_property

from clreduce.case.edit import Change, Cut, Edit, Path
from clreduce.case.model import Case
from clreduce.case.steps import Argument, CreateKernel, Launch, QueryKernel
from clreduce.case.units import sources_of, unit_of
from clreduce.instrument.trace import Trace
from clreduce.passes.support.plan import Part, Plan, Rewrite, span
from clreduce.syntax.format.formatter import protected
from clreduce.syntax.source import Excerpt, Piece, Splice
from clreduce.syntax.tree import Function, N, Role, Symbol

_TO_NEXT_LINE = re.compile(r"[ \t]*\n\s*")

KernelStep = Launch | CreateKernel | QueryKernel


class Code:
    def __init__(self, case: Case, program: str) -> None:
        self.case = case
        self.program = program
        self.unit = unit_of(case, program)
        self.texts = self.unit.view.texts
        self.trace: Trace | None = None
        """What one run showed. Only a pass whose entry says `needs_trace` can count on it."""

    def find(self, kind: type[N]) -> list[N]:
        """Last to first, so that what uses a value is tried before what computes it."""
        return self.unit.find(kind)[::-1]

    def symbols(self, *roles: Role) -> list[Symbol]:
        return [s for s in reversed(self.unit.symbols) if s.role in roles and s.declarations]

    @cached_property
    def kernel_steps(self) -> list[tuple[int, KernelStep]]:
        """The host's steps that name a kernel of this program, with their positions."""
        return [
            (position, step)
            for position, step in enumerate(self.case.steps)
            if isinstance(step, KernelStep) and self.program in sources_of(self.case, step.program)
        ]

    def launches(self, function: Function) -> Iterator[tuple[int, Launch]]:
        for position, step in self.kernel_steps:
            if isinstance(step, Launch) and step.kernel == function.name:
                yield position, step

    def arguments(self, function: Function, index: int) -> Iterator[tuple[Path, Argument]]:
        """What the host passes for one parameter, and where in the case that is."""
        for position, launch in self.launches(function):
            if index < len(launch.arguments):
                yield ("steps", position, "arguments", index), launch.arguments[index]

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.texts)

    def fresh_name(self, wanted: str) -> str:
        names = (wanted + str(number or "") for number in range(len(self._words) + 1))
        return next(name for name in names if name not in self._words)

    @cached_property
    def _protected(self) -> dict[str, list[tuple[int, int]]]:
        return {file.name: protected(file.text) for file in self.unit.files}

    def is_kept(self, excerpt: Excerpt | None) -> bool:
        """Whether the user has asked that some of this text be left alone."""
        return excerpt is not None and any(
            excerpt.start < end and start < excerpt.end
            for start, end in self._protected[excerpt.source.name]
        )

    def cut(self, excerpt: Excerpt, *pieces: Piece, ends_list: bool = False) -> Cut:
        splice = Splice(excerpt.start, excerpt.end, pieces, ends_list)
        return Cut(self.program, excerpt.source.name, splice)

    def lowered(self, plan: Plan) -> Edit | None:
        """The plan as an edit of the user's text. None where macros or the user forbid that."""
        parts: list[Cut | Change] = []
        for rewrite in plan.rewrites:
            if (cut := self._lowered_rewrite(rewrite)) is None:
                return None
            parts.append(cut)
        parts += plan.changes
        if not parts:
            return None
        if isinstance(plan.subject, Change):
            return Edit(tuple(parts), plan.subject)
        subject = self._excerpt(plan.subject)
        return Edit(tuple(parts), self.cut(subject) if subject else parts[0])

    def _lowered_rewrite(self, rewrite: Rewrite) -> Cut | None:
        excerpt = self._excerpt(rewrite.tokens)
        if excerpt is None or self.is_kept(excerpt):
            return None
        pieces = [piece for part in rewrite.parts for piece in self._pieces(part)]
        if pieces and self._is_pragma(rewrite.tokens.start):
            pieces.append("\n")
        return self.cut(
            excerpt if pieces else _with_its_lines(excerpt), *pieces, ends_list=rewrite.ends_list
        )

    def _excerpt(self, tokens: range) -> Excerpt | None:
        if tokens:
            return self.unit.view.excerpt(tokens.start, tokens.stop)
        if tokens.start >= len(self.texts):
            return None
        following = self.unit.view.excerpt(tokens.start, tokens.start + 1)
        return following and following._replace(end=following.start)

    def _pieces(self, part: Part) -> list[Piece]:
        if isinstance(part, str):
            return [part]
        tokens = span(part)
        if not tokens:
            return []
        excerpt = self.unit.view.excerpt(tokens.start, tokens.stop)
        if excerpt is None:
            return self.spelt(tokens)
        at_edge = self._is_pragma(tokens[0]) or self._is_pragma(tokens[-1])
        return ["\n", excerpt, "\n"] if at_edge else [excerpt]

    def spelt(self, tokens: range) -> list[Piece]:
        """The tokens as the preprocessor leaves them."""
        return [f"\n{self.texts[i]}\n" if self._is_pragma(i) else self.texts[i] for i in tokens]

    def _is_pragma(self, index: int) -> bool:
        return index < len(self.texts) and self.texts[index].startswith("#")


def _with_its_lines(excerpt: Excerpt) -> Excerpt:
    """What fills its lines goes with them, or the best case so far would be mostly blank."""
    text, start, end = excerpt.source.text, excerpt.start, excerpt.end
    rest = _TO_NEXT_LINE.match(text, end)
    fills_lines = rest and not text[text.rfind("\n", 0, start) + 1 : start].strip()
    return excerpt._replace(end=rest.end()) if rest and fills_lines else excerpt

"""Turns a rewrite's plans into edits of the user's own text, keeping its layout and its macros.

A plan inside a macro changes the definition if every use of the macro has that same plan. Failing
that it changes the argument, and failing that the one use is written out.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from clreduce.case.model import Case
from clreduce.case.units import unit_of
from clreduce.syntax.lexer import is_pragma, token_texts, would_melt
from clreduce.syntax.limits import deep_recursion
from clreduce.syntax.preprocess.view import Expansion
from clreduce.syntax.source import Excerpt
from clreduce.workarounds.edits import Site, TextEdit
from clreduce.workarounds.macros import Macros
from clreduce.workarounds.rewrites.plan import Part, Plan, Step
from clreduce.workarounds.rewrites.table import Rewrite

_MOST_MACROS = 40
"""Whose definitions are looked into for one rewrite. Each costs a run of the preprocessor."""
_REST_OF_LINE = re.compile(r"[ \t]*(//[^\n\\]*|/\*((?!\*/)[^\n])*\*/[ \t]*)?(?=\n|\Z)")
_BLANK_REST = re.compile(r"[ \t]*\\?\n")
_PRAGMA = re.compile(r'_Pragma\("(\w+)"\)')
_Locate = Callable[[range], Excerpt | None]
_Edits = tuple[TextEdit, ...]


class Sites:
    """Those of a case's programs."""

    def __init__(self, case: Case) -> None:
        self._programs = [_Program(case, program.name) for program in case.programs]

    def of(self, rewrite: Rewrite) -> list[Site]:
        found = [(p.files, {site.edits: site for site in p.sites(rewrite)}) for p in self._programs]
        # A change of a header must be right for each program that includes it.
        return [
            site
            for edits, site in {e: s for _, sites in found for e, s in sites.items()}.items()
            if all(
                edits in sites or files.isdisjoint(e.source for e in edits)
                for files, sites in found
            )
        ]


class _Program:
    def __init__(self, case: Case, name: str) -> None:
        self._unit = unit_of(case, name)
        self.files = frozenset(self._unit.files)
        self._view, self._macros = self._unit.view, Macros(case, self._unit)

    def sites(self, rewrite: Rewrite) -> Iterator[Site]:
        with deep_recursion():
            plans = list(rewrite.function(self._unit))
        for edits, same in self._lowered([plan for plan in plans if not plan.others]):
            yield self._site(edits, same)
        for plan in (plan for plan in plans if plan.others):
            parts = [replace(plan, others=()), *plan.others]
            lowered = self._lowered(parts)
            if sum(len(same) for _, same in lowered) == len(set(parts)):
                yield self._site(tuple(edit for edits, _ in lowered for edit in edits), parts)

    def _site(self, edits: _Edits, plans: list[Plan]) -> Site:
        return Site(edits, tuple(self._view.place(plan.anchor) for plan in plans), plans[0].shape)

    def _lowered(self, plans: list[Plan]) -> list[tuple[_Edits, list[Plan]]]:
        """Each with the plans that it carries out."""
        left, found = dict.fromkeys(plans), []
        for lowering in (self._in_definitions, self._in_place, self._written_out):
            for edits, same in lowering(list(left)):
                if all(plan in left for plan in same):
                    found.append((edits, same))
                    for plan in same:
                        del left[plan]
        return found

    @cached_property
    def _expansions(self) -> list[Expansion]:
        return [each for each in self._view.expansions if each.first < each.end]

    def _expansion_at(self, token: int) -> Expansion | None:
        at = bisect_right(self._expansions, token, key=lambda each: each.first) - 1
        return self._expansions[at] if at >= 0 and token < self._expansions[at].end else None

    def _in_definitions(self, plans: list[Plan]) -> Iterator[tuple[_Edits, list[Plan]]]:
        within: dict[str, list[Plan]] = defaultdict(list)
        for plan in plans:
            use = self._expansion_at(plan.steps[0].tokens.start)
            if use and all(
                use.first <= s.tokens.start < s.tokens.stop <= use.end for s in plan.steps
            ):
                for name in self._macros.used_by(token_texts(use.excerpt.text)):
                    within[name].append(plan)
        for name in list(within)[:_MOST_MACROS]:
            body = self._macros.body(name)
            for edits, same in self._grouped(within[name], body.excerpt, in_macro=True):
                firsts = [plan.steps[0].tokens for plan in same]
                excerpt = body.excerpt(firsts[0])
                if excerpt and body.starts(excerpt) == {tokens.start for tokens in firsts}:
                    yield edits, same

    def _in_place(self, plans: list[Plan]) -> Iterator[tuple[_Edits, list[Plan]]]:
        for edits, same in self._grouped(plans, self._excerpt, in_macro=False):
            columns = zip(*(plan.steps for plan in same), strict=True)
            if all(self._changes_no_others({step.tokens for step in each}) for each in columns):
                yield edits, same

    def _excerpt(self, tokens: range) -> Excerpt | None:
        return self._view.excerpt(tokens.start, tokens.stop)

    def _changes_no_others(self, wanted: set[range]) -> bool:
        """A macro may use its argument several times, or quote it."""
        tokens = next(iter(wanted))
        use = self._expansion_at(tokens.start)
        if use is None or (use.first == tokens.start and use.end <= tokens.stop):
            return True
        if self._macros.quotes(token_texts(use.excerpt.text)):
            return False
        copies = (range(at, at + len(tokens)) for at in range(use.first, use.end - len(tokens) + 1))
        excerpt = self._excerpt(tokens)
        return wanted == {copy for copy in copies if self._excerpt(copy) == excerpt}

    def _grouped(
        self, plans: list[Plan], locate: _Locate, in_macro: bool
    ) -> Iterator[tuple[_Edits, list[Plan]]]:
        groups = defaultdict(list)
        for plan in plans:
            edits = [self._edit(step, locate, in_macro) for step in plan.steps]
            if all(edits):
                groups[tuple(filter(None, edits))].append(plan)
        return iter(groups.items())

    def _edit(self, step: Step, locate: _Locate, in_macro: bool) -> TextEdit | None:
        excerpt = locate(step.tokens)
        # In a definition, tokens as they are in one use would be wrong in the others.
        copies = (part for part in step.parts if isinstance(part, range) and part)
        if excerpt is None or (in_macro and not all(map(locate, copies))):
            return None
        source, start, end = excerpt
        lead, use = _lead(excerpt), self._expansion_at(step.tokens.start)
        starts_line = not lead.strip() and (in_macro or not use or use.excerpt.start == start)
        outer = locate(step.indented_like) if step.indented_like and starts_line else None
        indent = _lead(outer) if outer else lead
        indent = indent[: len(indent) - len(indent.lstrip())]
        newline = " " if not starts_line else f" \\\n{indent}" if in_macro else f"\n{indent}"
        has_own_line = newline.startswith("\n") and (
            step.side == "before" or bool(_REST_OF_LINE.match(source.text, end))
        )
        text = "".join(self._text(p, locate, newline, has_own_line) for p in step.parts)
        if step.side == "before":
            return TextEdit(source, start, start, text, (1, start - end))
        if step.side == "after":
            # A comment at the end of the line stays with its code.
            rest = _REST_OF_LINE.match(source.text, end) if text.startswith("\n") else None
            at = rest.end() if rest else end
            return TextEdit(source, at, at, text, (0, end - start))
        if outer:
            return TextEdit(source, start - len(lead), end, indent + text)
        if not text and not lead.strip() and (rest := _BLANK_REST.match(source.text, end)):
            return TextEdit(source, start - len(lead), rest.end(), "")
        if not text and lead.endswith(" ") and source.text[end : end + 1] in " ;":
            start -= bool(lead.strip())
        # `return(a)+1` must not become `returntmp`.
        gap = " " if text and re.match(r"\w", lead[-1:]) else ""
        return TextEdit(source, start, end, gap + text)

    def _text(self, part: Part, locate: _Locate, newline: str, has_own_line: bool = False) -> str:
        if isinstance(part, str):
            part = _PRAGMA.sub(r"#pragma \1", part) if has_own_line else part
            return part.replace("\n", newline)
        excerpt = locate(part) if part else None
        if excerpt is None:
            return self._spelt(part)
        return f"\n{excerpt.text}" if excerpt.text[0] == "#" and newline == " " else excerpt.text

    def _spelt(self, tokens: range) -> str:
        text = last = ""
        for token in self._view.texts[tokens.start : tokens.stop]:
            is_tight = last in ("", "(", "[", ".", "->") or token in (
                ")",
                "[",
                "]",
                ",",
                ";",
                ".",
                "->",
            )
            is_tight = is_tight or (token == "(" and last.isidentifier())
            text += "" if is_tight and not (last and would_melt(last, token)) else " "
            text, last = text + (f"\n{token}\n" if is_pragma(token) else token), token
        return text

    def _written_out(self, plans: list[Plan]) -> Iterator[tuple[_Edits, list[Plan]]]:
        for plan in plans:
            inner: dict[Expansion, list[Step]] = defaultdict(list)
            edits = []
            for step in plan.steps:
                use = self._expansion_at(step.tokens.start)
                if use and step.tokens.stop <= use.end:
                    inner[use].append(step)
                else:
                    edits.append(self._edit(step, self._excerpt, in_macro=False))
            edits += [
                TextEdit(*use.excerpt, self._with(use, steps)) for use, steps in inner.items()
            ]
            if all(edits):
                yield tuple(filter(None, edits)), [plan]

    def _with(self, use: Expansion, steps: Sequence[Step]) -> str:
        def start(step: Step) -> tuple[int, int]:
            at = step.tokens.stop if step.side == "after" else step.tokens.start
            return at, ("after", "before", "instead").index(step.side)

        parts, position = [], use.first
        for step in sorted(steps, key=start):
            new = "".join(self._text(part, lambda _: None, " ") for part in step.parts)
            parts += [self._spelt(range(position, start(step)[0])), new.strip()]
            position = step.tokens.stop if step.side == "instead" else start(step)[0]
        return " ".join(filter(None, [*parts, self._spelt(range(position, use.end))]))


def _lead(excerpt: Excerpt) -> str:
    """What stands before it in its line."""
    text = excerpt.source.text
    return text[text.rfind("\n", 0, excerpt.start) + 1 : excerpt.start]
